// Package project holds the tests of the repository as a whole: its docs and its imports.
package project
