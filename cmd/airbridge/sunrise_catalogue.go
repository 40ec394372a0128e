package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"airbridge/sunrise/account"
	"airbridge/sunrise/catalogue"
)

// catalogueEvent counts the rows of a catalogue that is good.
type catalogueEvent struct {
	Items        int `json:"items"`
	Buckets      int `json:"buckets"`
	Collectibles int `json:"collectibles"`
	Vendors      int `json:"vendors"`
	Records      int `json:"records"`
}

func (catalogueEvent) kind() string { return "catalogue" }

func (e catalogueEvent) text() string {
	return fmt.Sprintf("good: %d items, %d buckets, %d collectibles, %d vendors, %d records", e.Items, e.Buckets, e.Collectibles, e.Vendors, e.Records)
}

func (a *app) catalogueCommand() *cobra.Command {
	return commandGroup("catalogue", "Start or check a file of definitions", &cobra.Command{
		Use: "print", Short: "Print the built-in catalogue, as a file to edit", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			a.write(a.stdout, strings.TrimSpace(catalogue.BuiltinText))
			return nil
		},
	}, &cobra.Command{
		Use: "check FILE", Short: "Check a catalogue as the server would", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			c, err := catalogue.Load(args[0])
			if err == nil {
				_, err = account.New(c)
			}
			if err == nil {
				a.show(catalogueEvent{len(c.Items), len(c.Buckets), len(c.Collectibles), len(c.Vendors), len(c.Records)})
			}
			return err
		},
	})
}
