package main

import "context"

func runReplay(ctx context.Context, args []string) int { return refuse("replay is not built yet") }
