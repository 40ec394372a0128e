package main

import (
	"errors"
	"fmt"
	"strconv"
)

func parseNumber[T ~uint8 | ~uint16](text string) (T, error) {
	value, err := strconv.ParseUint(text, 10, 16)
	if err != nil || uint64(T(value)) != value {
		return 0, fmt.Errorf("it must be a number from 0 to %d", ^T(0))
	}
	return T(value), nil
}

func parseHex(text string) (b hexBytes, err error) {
	err = b.UnmarshalText([]byte(text))
	return b, err
}

// parseBlock reads a session id or a key.
func parseBlock(text string) ([16]byte, error) {
	b, err := parseHex(text)
	if err != nil || len(b) != 16 {
		return [16]byte{}, errors.New("it must be 32 hexadecimal digits")
	}
	return [16]byte(b), nil
}
