// Package deploy holds no code, only the checks of the files beside it and of
// the workflows, and those for other machines. See docs/soak.md.
package deploy
