// Package gateway holds the tests in which stand-in consoles play across the gateway to LAN mode, without a kernel.
package gateway
