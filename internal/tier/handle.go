package tier

// Handle lets a public type carry a [Backend] without exporting its methods. The type embeds it
// under an unexported alias.
type Handle struct{ backend Backend }

// Holder is a type that embeds a [Handle].
type Holder interface{ held() Backend }

// Hold returns the handle of a backend.
func Hold(backend Backend) Handle { return Handle{backend} }

// Of returns the backend that a holder carries.
func Of(holder Holder) Backend { return holder.held() }

func (h Handle) held() Backend { return h.backend }
