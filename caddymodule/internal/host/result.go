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

// note leaves the result in r's vars. An empty one stands for a response that was aborted.
func note(r *http.Request, vars variables, result cache.Result) {
	switch result {
	case cache.Result{Outcome: "hit"}:
		vars[outcomeVar], vars[reasonVar] = "hit", "" // constants take no allocation
	case cache.Result{}:
		vars[outcomeVar], vars[reasonVar] = "aborted", ""
		// The panic skips log_append, but the request is still logged.
		if fields, ok := r.Context().Value(caddyhttp.ExtraLogFieldsCtxKey).(*caddyhttp.ExtraLogFields); ok {
			fields.Set(zap.String(outcomeVar, "aborted"))
		}
	default:
		vars[outcomeVar], vars[reasonVar] = result.Outcome, result.Reason
	}
}
