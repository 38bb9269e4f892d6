package auth

import (
	"crypto/x509"
	"encoding/asn1"
	"testing"

	"github.com/topicwarden/topicwarden/internal/glob"
	"github.com/topicwarden/topicwarden/internal/testkit"
)

// subjects maps Java's spelling to the encoded subject. The interop suite has the JDK confirm each.
func subjects(t *testing.T) map[string][]byte {
	typed := func(tag int, oid ...int) func(string) attribute {
		return func(text string) attribute { return attribute{oid, asn1.RawValue{Tag: tag, Bytes: []byte(text)}} }
	}
	const utf8, printable, ia5 = asn1.TagUTF8String, asn1.TagPrintableString, asn1.TagIA5String
	cn, o, ou := typed(utf8, 2, 5, 4, 3), typed(utf8, 2, 5, 4, 10), typed(utf8, 2, 5, 4, 11)
	c, l, st, street := typed(printable, 2, 5, 4, 6), typed(utf8, 2, 5, 4, 7), typed(utf8, 2, 5, 4, 8), typed(utf8, 2, 5, 4, 9)
	dc, uid := typed(ia5, 0, 9, 2342, 19200300, 100, 1, 25), typed(utf8, 0, 9, 2342, 19200300, 100, 1, 1)
	email, serial, postal := typed(ia5, 1, 2, 840, 113549, 1, 9, 1), typed(printable, 2, 5, 4, 5), typed(utf8, 2, 5, 4, 17)

	encoded := map[string][]byte{}
	for java, sets := range map[string][]attributeSET{
		"CN=app,STREET=1 Quay,L=Åbo,ST=W,C=FI":       {{c("FI")}, {st("W")}, {l("Åbo")}, {street("1 Quay")}, {cn("app")}},
		"CN=app,CN=Users,DC=corp,DC=test":            {{dc("test")}, {dc("corp")}, {cn("Users")}, {cn("app")}},
		"UID=app,O=Acme":                             {{o("Acme")}, {uid("app")}},
		"1.2.840.113549.1.9.1=#1603614062,CN=app":    {{cn("app")}, {email("a@b")}},
		"2.5.4.5=#13023432,2.5.4.17=#0c023130":       {{postal("10")}, {serial("42")}},
		"CN=a+OU=b,O=Acme":                           {{o("Acme")}, {cn("a"), ou("b")}},
		`CN=Doe\, Jo,OU=a\=b \#1,O=\"A\" \<\+\>\;\\`: {{o(`"A" <+>;\`)}, {ou("a=b #1")}, {cn("Doe, Jo")}},
		`CN=\ \ a b\ \ ,O=a\00b`:                     {{o("a\x00b")}, {cn("  a b  ")}},
		"CN=#12023432":                               {{typed(asn1.TagNumericString, 2, 5, 4, 3)("42")}},
		"CN=app_1":                                   {{typed(asn1.TagT61String, 2, 5, 4, 3)("app_1")}},
	} {
		der, err := asn1.Marshal(sets)
		testkit.Must(t, err)
		encoded[java] = der
	}
	return encoded
}

func matches(t *testing.T, subject []byte, principal string) bool {
	compiled, err := glob.Compile(principal)
	testkit.Must(t, err)
	return identityFromCert(&x509.Certificate{RawSubject: subject}).Matches(compiled)
}

func TestASubjectIsSpelledAsInJavaAndMatchesAsItIsCopied(t *testing.T) {
	all := subjects(t)
	for java, der := range all {
		if got := identityFromCert(&x509.Certificate{RawSubject: der}).Principal(); got != java {
			t.Errorf("got %s, want %s", got, java)
		}
		for other := range all {
			if matches(t, der, other) != (other == java) {
				t.Errorf("the subject %s and the glob %s: got %v", java, other, other != java)
			}
		}
	}
}

func TestAGlobInTheReleasedSpellingStillMatches(t *testing.T) {
	all := subjects(t)
	for java, released := range map[string]string{
		"CN=app,CN=Users,DC=corp,DC=test":            "CN=app,CN=Users,0.9.2342.19200300.100.1.25=*",
		"2.5.4.5=#13023432,2.5.4.17=#0c023130":       "SERIALNUMBER=42,POSTALCODE=10",
		`CN=Doe\, Jo,OU=a\=b \#1,O=\"A\" \<\+\>\;\\`: `CN=Doe\\, Jo,OU=a=b #1,*`,
	} {
		if !matches(t, all[java], released) {
			t.Errorf("%s does not match %s", released, java)
		}
	}
}
