package routes

import (
	"encoding/json"
	"errors"
	"reflect"

	"github.com/caddyserver/caddy/v2"
)

// Source returns the JSON of the http app that ctx is loading. It is nil if there is no such app,
// or once the app is set up.
//
// Caddy has no accessor for it, so this reads a private field. Should that go, every load fails
// here, and none goes unchecked.
func Source(ctx caddy.Context) (json.RawMessage, error) {
	config := reflect.ValueOf(ctx).FieldByName("cfg")
	if !config.IsValid() || config.Type() != reflect.TypeFor[*caddy.Config]() || config.IsNil() {
		return nil, errors.New("cannot read the routes of this version of Caddy")
	}
	app := config.Elem().FieldByName("AppsRaw").MapIndex(reflect.ValueOf("http"))
	if !app.IsValid() {
		return nil, nil
	}
	return app.Bytes(), nil
}
