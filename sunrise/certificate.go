package sunrise

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// The errors of certificates.
var (
	ErrCertificate = errors.New("cannot use the certificate")
	ErrWrongPin    = errors.New("the server's key is not the pinned one")
)

// Pin is the SHA-256 of a server's public key, as its certificate holds it. As text it is 64 hexadecimal digits.
type Pin [sha256.Size]byte

// PinOf returns a certificate's pin.
func PinOf(c *x509.Certificate) Pin { return sha256.Sum256(c.RawSubjectPublicKeyInfo) }

func (p Pin) String() string { return hex.EncodeToString(p[:]) }

// MarshalText returns the digits.
func (p Pin) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// ParsePin reads the digits, with or without colons.
func ParsePin(text string) (Pin, error) {
	b, err := hex.DecodeString(strings.ReplaceAll(strings.TrimSpace(text), ":", ""))
	if err != nil || len(b) != len(Pin{}) || Pin(b) == (Pin{}) {
		return Pin{}, errors.New("a pin is the 64 hexadecimal digits that the server prints")
	}
	return Pin(b), nil
}

// NewCertificate returns, as PEM, a new key and a certificate for it that signs itself. Clients pin it, so it does not expire.
func NewCertificate() ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "airbridge sunrise"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	if err != nil {
		return nil, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	return append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...), err
}

// LoadCertificate reads a certificate and its key from PEM files, which may be the same.
func LoadCertificate(certificatePath, keyPath string) (*tls.Certificate, error) {
	certificate, err := tls.LoadX509KeyPair(certificatePath, keyPath)
	if err != nil {
		return nil, fmt.Errorf("%w %s: %w", ErrCertificate, certificatePath, err)
	}
	return &certificate, nil
}

// OwnCertificate reads the file at a path, and first writes a NewCertificate there if it is missing.
func OwnCertificate(path string) (*tls.Certificate, error) {
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		if err := writeCertificate(path); err != nil {
			return nil, fmt.Errorf("%w %s: %w", ErrCertificate, path, err)
		}
	}
	return LoadCertificate(path, path)
}

// writeCertificate leaves the whole file, for its owner alone, or none.
func writeCertificate(path string) error {
	text, err := NewCertificate()
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".server-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(text)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
