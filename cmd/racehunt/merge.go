package main

import "context"

func runMerge(ctx context.Context, args []string) int { return refuse("merge is not built yet") }
