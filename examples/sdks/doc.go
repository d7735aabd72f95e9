// Package sdks tests that the providers' own SDKs can talk to racehunt serve.
// It is a module of its own so that racehunt does not depend on them.
package sdks
