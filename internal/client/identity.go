package client

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"os"
	"strconv"
	"strings"

	"hecate/internal/host/statedir"
	"hecate/internal/job/jobspec"
)

// identity is the secret by which a remote client knows its own jobs.
type identity struct {
	key []byte
}

// identity returns this machine's, and creates it on first use.
func (c *Client) identity() (identity, error) {
	path := c.Home.Path("client-key")
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		fresh := path + "." + statedir.NewID()
		if err := statedir.WriteFile(fresh, []byte(rand.Text())); err != nil {
			return identity{}, err
		}
		_ = os.Link(fresh, path) // of two first commands, one wins and both use its key
		_ = os.Remove(fresh)
		_ = statedir.Sync(c.Home.Machine)
	}
	key, err := os.ReadFile(path)
	return identity{key: key}, err
}

func (me identity) sign(words ...string) string {
	mac := hmac.New(sha256.New, me.key)
	mac.Write([]byte(strings.Join(words, "\x00")))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// id returns the jobspec.Client.ID.
func (me identity) id() string { return me.sign("id") }

// seal returns the jobspec.Client.Seal. Without it, a server could name any directory as the one that a job came from.
func (me identity) seal(f jobspec.Files) string {
	return me.sign("seal", f.Root, f.Start, strconv.FormatUint(f.RootInode, 10))
}
