package cache

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// chiContext is how the key of chi's routing state shows in the description of a context.
const chiContext = "chi context value RouteContext"

// track notes a fill that runs with the values of this request's context.
func (x *exchange) track(fills ...*fill) {
	if _, plain := x.route.rules.Host.(plainHost); plain {
		x.started = append(slices.DeleteFunc(x.started, (*fill).ended), fills...)
	}
}

// awaitFills keeps a request inside chi from ending before the fills that it started. chi hands the
// routing state of a finished request to the next, so a fill that outlived its client would read
// another user's URL parameters, and store that page under its own key.
func (x *exchange) awaitFills() {
	x.started = slices.DeleteFunc(x.started, (*fill).ended)
	if len(x.started) == 0 || !insideChi(x.r.Context()) {
		return
	}
	flush(x.w)
	for _, f := range x.started {
		<-f.done
	}
}

// insideChi cannot ask for the value, since only a package that imports chi has its key.
func insideChi(ctx context.Context) bool {
	described, ok := ctx.(fmt.Stringer)
	return ok && strings.Contains(described.String(), chiContext)
}

func (f *fill) ended() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}
