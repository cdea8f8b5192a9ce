package host

import (
	"net/http"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"

	"github.com/hotset/hotset/cache"
)

// The vars for access logs.
const (
	outcomeVar = "cache_outcome"
	reasonVar  = "cache_reason"
)

// lateText is a var that gets its value without a write to the map of vars.
type lateText struct{ text string }

func (t *lateText) String() string { return t.text }

// reserveResult runs before the origin takes the request itself. The map must not be written after
// that: a dial that the proxy no longer waits for may be reading it, which would end the process.
func reserveResult(vars variables) {
	texts := new([2]lateText)
	vars[outcomeVar], vars[reasonVar] = &texts[0], &texts[1]
}

// note leaves the result in r's vars. An empty one stands for a response that was aborted.
func note(r *http.Request, vars variables, result cache.Result) {
	if result.Outcome == "" {
		result.Outcome = "aborted"
		// The panic skips log_append, but the request is still logged.
		if fields, ok := r.Context().Value(caddyhttp.ExtraLogFieldsCtxKey).(*caddyhttp.ExtraLogFields); ok {
			fields.Set(zap.String(outcomeVar, result.Outcome))
		}
	}
	outcome, _ := vars[outcomeVar].(*lateText)
	reason, _ := vars[reasonVar].(*lateText)
	switch {
	case outcome != nil && reason != nil:
		outcome.text, reason.text = result.Outcome, result.Reason
	case result == cache.Result{Outcome: "hit"}:
		vars[outcomeVar], vars[reasonVar] = "hit", "" // constants take no allocation
	default:
		vars[outcomeVar], vars[reasonVar] = result.Outcome, result.Reason
	}
}
