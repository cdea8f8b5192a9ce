package health

import (
	"errors"
	"strings"
	"syscall"
)

func describe(err error) string {
	text, _, _ := strings.Cut(err.Error(), "\n") // the first of joined errors is the cause
	switch {
	case full(err):
		return "the disk is full: " + text
	case errors.Is(err, syscall.EROFS):
		return "the disk is read-only: " + text
	}
	return text
}

func full(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// OfDevice reports whether an error is the disk's fault, and not the configuration's.
func OfDevice(err error) bool {
	return full(err) || errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.EIO) || errors.Is(err, ErrSlow)
}

// Passing reports whether an error says nothing about the file that it came from.
func Passing(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) || errors.Is(err, syscall.ENOMEM) || errors.Is(err, ErrSlow)
}
