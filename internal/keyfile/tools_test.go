//go:build interop

package keyfile

import (
	"os/exec"
	"strings"
	"testing"
)

func TestFilesFromKeytoolAndOpenSSL(t *testing.T) {
	t.Chdir(t.TempDir())
	const keytool, openssl = "keytool -J-XX:TieredStopAtLevel=1 -noprompt -storepass secret ", "openssl "
	for _, command := range []string{
		openssl + "req -x509 -newkey rsa:2048 -nodes -subj /CN=gateway -keyout plain.key -out cert.pem",
		openssl + "rsa -in plain.key -traditional -aes128 -passout pass:secret -out traditional.key",
		openssl + "pkcs8 -topk8 -in plain.key -passout pass:secret -out pbes2.key",
		openssl + "pkcs8 -topk8 -in plain.key -v1 PBE-SHA1-3DES -passout pass:secret -out pbes1.key",
		openssl + "pkcs12 -export -in cert.pem -inkey plain.key -passout pass:secret -out openssl.p12",
		keytool + "-importcert -alias root -file cert.pem -keystore trust.p12",
		keytool + "-importcert -alias root -file cert.pem -keystore trust.jks -storetype JKS",
		"cp trust.p12 both.p12",
		keytool + "-genkeypair -keyalg EC -dname CN=gateway -keystore both.p12",
		keytool + "-genkeypair -keyalg DSA -keysize 1024 -dname CN=gateway -keystore dsa.p12",
		openssl + "pkcs12 -in dsa.p12 -passin pass:secret -nodes -out dsa.pem",
	} {
		words := strings.Fields(command)
		if output, err := exec.CommandContext(t.Context(), words[0], words[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", command, err, output)
		}
	}
	for key, want := range map[string]string{"traditional.key": "", "pbes2.key": "", "pbes1.key": "openssl pkcs8 -topk8 -v2"} {
		_, err := Pair{Cert: "cert.pem", Key: key, Password: "secret"}.Read()
		wantOutcome(t, key, err, want)
	}
	for store, want := range map[string]string{"openssl.p12": "", "both.p12": "", "dsa.p12": "a DSA key", "dsa.pem": "a DSA key", "trust.p12": "private key missing"} {
		_, err := storeAt(store, "secret").Read()
		wantOutcome(t, store, err, want)
	}
	for store, want := range map[string]string{"trust.p12": "", "both.p12": "", "trust.jks": "keytool -importkeystore"} {
		_, err := Authorities{Path: store, Password: "secret"}.Read()
		wantOutcome(t, store, err, want)
	}
}
