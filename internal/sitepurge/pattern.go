package sitepurge

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"strings"
)

// parsePattern accepts what [regexp.Compile] does, within the limits.
func parsePattern(source string) (*syntax.Regexp, error) {
	if len(source) > maxPattern {
		return nil, fmt.Errorf("the pattern is longer than %d bytes", maxPattern)
	}
	re, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, explain(err)
	}
	if instructions(re) > maxInstructions {
		return nil, fmt.Errorf("the pattern compiles to more than %d instructions", maxInstructions)
	}
	return re, nil
}

// instructions bounds the size of a program without building it: a few repeats make millions.
func instructions(re *syntax.Regexp) int {
	n := 1
	for _, sub := range re.Sub {
		n += instructions(sub)
	}
	switch re.Op {
	case syntax.OpLiteral:
		return len(re.Rune)
	case syntax.OpRepeat:
		return 1 + n*max(re.Min, re.Max, 1)
	case syntax.OpAlternate, syntax.OpCapture, syntax.OpStar:
		return n + len(re.Sub)
	default:
		return n
	}
}

// explain names the likely cause where Varnish would have taken the pattern.
func explain(err error) error {
	var e *syntax.Error
	if !errors.As(err, &e) {
		return err
	}
	hint := ""
	switch e.Code {
	case syntax.ErrInvalidPerlOp, syntax.ErrInvalidEscape, syntax.ErrInvalidRepeatOp, syntax.ErrInvalidNamedCapture:
		hint = "; patterns are RE2, without PCRE's lookaround, backreferences, atomic groups and possessive repeats"
	}
	return fmt.Errorf("invalid pattern: %s at %.40q%s", e.Code, e.Expr, hint)
}

// literal is a pattern that is no more than a text.
type literal struct {
	text           string
	atStart, atEnd bool
}

// literalOf reports false for any other pattern.
func literalOf(re *syntax.Regexp) (l literal, ok bool) {
	parts := sequence(re)
	if len(parts) > 0 && parts[0].Op == syntax.OpBeginText {
		l.atStart, parts = true, parts[1:]
	}
	if n := len(parts); n > 0 && parts[n-1].Op == syntax.OpEndText {
		l.atEnd, parts = true, parts[:n-1]
	}
	if n := len(parts); n > 0 && isAnything(parts[n-1]) {
		l.atEnd, parts = false, parts[:n-1]
	}
	var text strings.Builder
	for _, part := range parts {
		if part.Op != syntax.OpLiteral || part.Flags&syntax.FoldCase != 0 {
			return literal{}, false
		}
		text.WriteString(string(part.Rune))
	}
	l.text = text.String()
	return l, true
}

// sequence returns what must match one after another, without the groups around it.
func sequence(re *syntax.Regexp) []*syntax.Regexp {
	if re.Op != syntax.OpConcat && re.Op != syntax.OpCapture {
		return []*syntax.Regexp{re}
	}
	var parts []*syntax.Regexp
	for _, sub := range re.Sub {
		parts = append(parts, sequence(sub)...)
	}
	return parts
}

func isAnything(re *syntax.Regexp) bool {
	return re.Op == syntax.OpStar && (re.Sub[0].Op == syntax.OpAnyCharNotNL || re.Sub[0].Op == syntax.OpAnyChar)
}

func (l literal) matchesAnything() bool { return l.text == "" && !l.atEnd }
