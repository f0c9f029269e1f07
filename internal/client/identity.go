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
	// attempt is the key of the job that this process belongs to, or empty.
	attempt string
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
	me := identity{key: key}
	if parent := c.Queue.Parent; parent != nil {
		me.attempt = parent.String()
	}
	return me, err
}

func (me identity) sign(words ...string) string {
	mac := hmac.New(sha256.New, me.key)
	mac.Write([]byte(strings.Join(words, "\x00")))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// client returns how the coordinator knows this client, without a seal.
func (me identity) client() jobspec.Client {
	home, _ := os.UserHomeDir()
	return jobspec.Client{
		ID: me.sign("id"), Name: statedir.Hostname(), Attempt: me.attempt, Home: home, OverSSH: me.attempt == "",
	}
}

// id is the jobspec.Client.Recipient of this client's jobs.
func (me identity) id() string { return me.client().Recipient() }

// seal returns the jobspec.Client.Seal. Without it, a server could name any directory as the one that a job came from.
func (me identity) seal(f jobspec.Files) string {
	return me.sign("seal", me.attempt, f.Root, f.Start, strconv.FormatUint(f.RootInode, 10))
}
