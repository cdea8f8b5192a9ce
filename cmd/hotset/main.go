// Command hotset is Caddy with its standard modules and the hotset cache.
package main

import (
	caddycmd "github.com/caddyserver/caddy/v2/cmd"
	_ "github.com/caddyserver/caddy/v2/modules/standard"

	_ "github.com/hotset/hotset/caddymodule"
)

func main() {
	caddycmd.Main()
}
