module project

go 1.27
