// Package scenario is the test package that racehunt -scenario hunts in.
package scenario
