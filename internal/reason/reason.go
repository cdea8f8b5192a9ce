// Package reason names why a response was not stored, or was served stale.
//
// The names appear in Cache-Status, metrics and logs, so they never change.
package reason

// Reason is a token for the detail parameter of Cache-Status. The empty Reason means none.
type Reason string

// The request goes past the cache.
const (
	Method        Reason = "method"
	Upgrade       Reason = "upgrade"
	EventStream   Reason = "event-stream"
	RequestBody   Reason = "request-body"
	Precondition  Reason = "precondition"
	URLTooLong    Reason = "url-too-long"
	HostBypass    Reason = "host-bypass"
	ClientNoStore Reason = "client-no-store"
	OnlyIfCached  Reason = "only-if-cached"
	Closed        Reason = "closed"
)

// The response is not stored.
const (
	NoStore       Reason = "no-store"
	Private       Reason = "private"
	SetCookie     Reason = "set-cookie"
	Authorization Reason = "authorization"
	Credentials   Reason = "credentials"
	Vary          Reason = "vary"
	Status        Reason = "status"
	NoLifetime    Reason = "no-lifetime"
	Expired       Reason = "expired"
	Malformed     Reason = "malformed"
	TooLarge      Reason = "too-large"
	Memory        Reason = "memory"
	Head          Reason = "head"
	Purged        Reason = "purged"
	OriginError   Reason = "origin-error"
	NoResponse    Reason = "no-response"
)

// An expired entry is served.
const (
	StaleWhileRevalidate Reason = "stale-while-revalidate"
	StaleIfError         Reason = "stale-if-error"
)
