package main

import (
	"cmp"
	"fmt"
	"log"
	"math"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// megabytes is an amount of memory.
type megabytes float64

func (m megabytes) String() string { return fmt.Sprintf("%.0f MB", float64(m)) }

// noGoal is the most of a figure that is only shown.
var noGoal = math.Inf(1)

func (b *bench) judge(work, figures string, met bool) {
	verdict := "ok"
	if !met {
		verdict, b.missed = "MISS", append(b.missed, fmt.Errorf("missed: %s", work))
	}
	log.Printf("%-4s %-50s %s", verdict, work, figures)
}

// compare shows a time beside another, of which it may be so many times at most.
func (b *bench) compare(work string, ours time.Duration, beside string, theirs time.Duration, most float64) {
	ratio, goal := float64(ours)/float64(theirs), ""
	if most != noGoal {
		goal = fmt.Sprintf("; the goal is %.3g", most)
	}
	b.judge(work, fmt.Sprintf("%8v, %.3f times %s (%v)%s", rounded(ours), ratio, beside, rounded(theirs), goal), ratio > 0 && ratio <= most)
}

// rounded keeps three digits.
func rounded(d time.Duration) time.Duration {
	return d.Round(time.Duration(math.Pow10(max(0, len(strconv.Itoa(int(d)))-3))))
}

func (b *bench) holds(work string, ours, most megabytes) {
	b.judge(work, fmt.Sprintf("%8v; the goal is under %v", ours, most), ours > 0 && ours < most)
}

// delivers wants every packet of a load, which must have been sent at its full rate.
func (b *bench) delivers(work string, arrived, sent int64, took time.Duration) {
	b.judge(work, fmt.Sprintf("%d of %d arrived, sent in %v", arrived, sent, rounded(took)), arrived == sent && took <= loadTime+time.Second/2)
}

func percentile[T cmp.Ordered](values []T, percent int) T {
	return slices.Sorted(slices.Values(values))[len(values)*percent/100]
}

// median returns the middle one of the numbers that a pattern's group finds.
func median(text, pattern string) (float64, error) {
	var values []float64
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		value, err := strconv.ParseFloat(match[1], 64)
		if err != nil {
			return 0, err
		}
		values = append(values, value)
	}
	if len(values) == 0 {
		return 0, fmt.Errorf("no %s in:\n%s", pattern, text)
	}
	return percentile(values, 50), nil
}
