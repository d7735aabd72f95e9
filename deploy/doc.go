// Package deploy holds no code, only the checks of the files beside it and of
// the workflows: make test-deploy and make test-cross. See docs/soak.md.
package deploy
