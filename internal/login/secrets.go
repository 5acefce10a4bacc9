package login

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strconv"
)

// secrets are the strings to take out of what a server or a proxy says.
type secrets []string

// secretsOf lists each value as it is, and as JSON, Go and a URL would quote it.
func secretsOf(values ...string) secrets {
	var all secrets
	for _, value := range values {
		if value == "" {
			continue
		}
		inJSON, _ := json.Marshal(value) // A string always encodes.
		inGo := strconv.Quote(value)
		all = append(all, slices.Compact([]string{
			string(inJSON[1 : len(inJSON)-1]), inGo[1 : len(inGo)-1], url.QueryEscape(value), value,
		})...)
	}
	return all
}

func (s secrets) foundIn(text []byte) bool {
	return slices.ContainsFunc(s, func(secret string) bool { return bytes.Contains(text, []byte(secret)) })
}

// scrub overwrites each secret with asterisks. It keeps the length, so that protobuf still decodes.
func (s secrets) scrub(text []byte) []byte {
	for _, secret := range s {
		text = bytes.ReplaceAll(text, []byte(secret), bytes.Repeat([]byte("*"), len(secret)))
	}
	return text
}

// scrubError keeps an error that quotes no secret, so that callers can still tell its kind.
func (s secrets) scrubError(err error) error {
	if err == nil || !s.foundIn([]byte(err.Error())) {
		return err
	}
	return errors.New(string(s.scrub([]byte(err.Error()))))
}
