package auth

import (
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/users"
)

func TestASCRAMProofIsGoodForItsOwnExchangeOnly(t *testing.T) {
	set, err := users.New().With("alice", "pw")
	if err != nil {
		t.Fatal(err)
	}
	hash := set.Hash("alice", users.SHA256)
	mac := func(key []byte, text string) []byte {
		h := hmac.New(sha256.New, key)
		h.Write([]byte(text))
		return h.Sum(nil)
	}
	salted, err := pbkdf2.Key(sha256.New, "pw", hash.Salt, hash.Iterations, sha256.Size)
	if err != nil {
		t.Fatal(err)
	}
	clientKey := mac(salted, "Client Key")
	storedKey := sha256.Sum256(clientKey)

	for final, want := range map[string]bool{
		"c=biws,r=NONCE":         true,
		"c=biws,r=mineNONCE":     true, // librdkafka before 2.6.1
		"c=biws,r=mine":          false,
		"c=biws,r=anythingNONCE": false,
		"c=eSws,r=NONCE":         false,
	} {
		const bare = "n=alice,r=mine"
		server := &scramServer{users: set, mechanism: users.SHA256}
		challenge, _, err := server.step(t.Context(), []byte("n,,"+bare))
		if err != nil {
			t.Fatal(err)
		}
		nonce, _, _ := strings.Cut(strings.TrimPrefix(string(challenge), "r="), ",")
		message := strings.Replace(final, "NONCE", nonce, 1)
		proof := mac(storedKey[:], bare+","+string(challenge)+","+message)
		subtle.XORBytes(proof, proof, clientKey)
		if _, who, err := server.step(t.Context(), base64.StdEncoding.AppendEncode([]byte(message+",p="), proof)); (who != nil) != want {
			t.Errorf("%s: got %v, want success: %v", final, err, want)
		}
	}
}
