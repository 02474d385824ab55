// Command independent_tree checks kslate's heads and proofs with Go's sumdb packages, and with no code of kslate's.
//
//	independent_tree head PUBLIC_KEYS HEAD DIGESTS     HEAD is the head of these rows' digests, one on each line
//	independent_tree proof PUBLIC_KEYS PROOF           PROOF, from `kslate prove`, shows its row
//	independent_tree extends PUBLIC_KEYS HEAD ANSWER   ANSWER, from GET /v1/head?since=N, extends HEAD
//	independent_tree sign PRIVATE_KEYS TEXT            prints TEXT as a signed note
//
// Each argument is a file. The exit status is 1 if a check fails.
package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// A checkpoint is what C2SP's tlog-checkpoint defines of a head. Extension lines are left out.
type checkpoint struct {
	origin string
	tlog.Tree
}

// openHead requires that one of the public keys has signed the head.
func openHead(publicKeys, head []byte) (checkpoint, error) {
	var verifiers []note.Verifier
	for _, line := range strings.Fields(string(publicKeys)) {
		verifier, err := note.NewVerifier(line)
		if err != nil {
			return checkpoint{}, err
		}
		verifiers = append(verifiers, verifier)
	}
	opened, err := note.Open(head, note.VerifierList(verifiers...))
	if err != nil {
		return checkpoint{}, err
	}
	lines := strings.Split(opened.Text, "\n")
	if len(lines) < 4 {
		return checkpoint{}, errors.New("a checkpoint has at least three lines")
	}
	size, err := strconv.ParseInt(lines[1], 10, 64)
	if err != nil {
		return checkpoint{}, err
	}
	hash, err := tlog.ParseHash(lines[2])
	return checkpoint{lines[0], tlog.Tree{N: size, Hash: hash}}, err
}

// storedHashes is a whole tree in memory, in tlog's layout.
type storedHashes []tlog.Hash

func (stored storedHashes) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for place, index := range indexes {
		hashes[place] = stored[index]
	}
	return hashes, nil
}

func treeOf(leaves []string) (tlog.Tree, error) {
	var stored storedHashes
	for index, leaf := range leaves {
		added, err := tlog.StoredHashes(int64(index), []byte(leaf), stored)
		if err != nil {
			return tlog.Tree{}, err
		}
		stored = append(stored, added...)
	}
	size := int64(len(leaves))
	hash, err := tlog.TreeHash(size, stored)
	return tlog.Tree{N: size, Hash: hash}, err
}

func checkHead(publicKeys, head, digests []byte) error {
	signed, err := openHead(publicKeys, head)
	if err != nil {
		return err
	}
	rebuilt, err := treeOf(strings.Fields(string(digests)))
	if err != nil {
		return err
	}
	if rebuilt != signed.Tree {
		return fmt.Errorf("the head has the tree %v, and the digests give %v", signed.Tree, rebuilt)
	}
	return nil
}

// An object keeps its members' text, which must be canonical already.
type object map[string]json.RawMessage

func (members object) digest() (string, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(members)
	return fmt.Sprintf("sha256:%x", sha256.Sum256(bytes.TrimSpace(text.Bytes()))), err
}

// leafOf works out a row's digest as docs/reference/chain.md specifies. The row's payload must not have been erased.
func leafOf(row object) (string, error) {
	header, payload := object{}, object{}
	for name, value := range row {
		switch name {
		case "digest":
		case "salt", "value", "evidence", "invocation":
			payload[name] = value
		default:
			header[name] = value
		}
	}
	payloadDigest, err := payload.digest()
	if err != nil {
		return "", err
	}
	if string(header["payload_digest"]) != strconv.Quote(payloadDigest) {
		return "", errors.New("the payload does not match its digest")
	}
	return header.digest()
}

func checkProof(publicKeys, file []byte) error {
	var proof struct {
		Row   object
		Index int64
		Path  tlog.RecordProof
		Head  string
	}
	if err := json.Unmarshal(file, &proof); err != nil {
		return err
	}
	head, err := openHead(publicKeys, []byte(proof.Head))
	if err != nil {
		return err
	}
	leaf, err := leafOf(proof.Row)
	if err != nil {
		return err
	}
	return tlog.CheckRecord(proof.Path, head.N, head.Hash, proof.Index, tlog.RecordHash([]byte(leaf)))
}

func checkExtends(publicKeys, head, file []byte) error {
	var answer struct {
		Head string
		Path tlog.TreeProof
	}
	if err := json.Unmarshal(file, &answer); err != nil {
		return err
	}
	earlier, err := openHead(publicKeys, head)
	if err != nil {
		return err
	}
	later, err := openHead(publicKeys, []byte(answer.Head))
	if err != nil {
		return err
	}
	if earlier.origin != later.origin {
		return errors.New("the heads have different origins")
	}
	return tlog.CheckTree(answer.Path, later.N, later.Hash, earlier.N, earlier.Hash)
}

func sign(privateKeys, text []byte) error {
	var signers []note.Signer
	for _, line := range strings.Fields(string(privateKeys)) {
		signer, err := note.NewSigner(line)
		if err != nil {
			return err
		}
		signers = append(signers, signer)
	}
	signed, err := note.Sign(&note.Note{Text: string(text)}, signers...)
	if err != nil {
		return err
	}
	_, err = os.Stdout.Write(signed)
	return err
}

func exit(status int, message any) {
	fmt.Fprintln(os.Stderr, message)
	os.Exit(status)
}

func main() {
	const usage = "usage: independent_tree head|proof|extends|sign FILE..."
	if len(os.Args) < 2 {
		exit(2, usage)
	}
	var files [][]byte
	for _, path := range os.Args[2:] {
		content, err := os.ReadFile(path)
		if err != nil {
			exit(2, err)
		}
		files = append(files, content)
	}
	var err error
	switch command := os.Args[1]; {
	case command == "head" && len(files) == 3:
		err = checkHead(files[0], files[1], files[2])
	case command == "proof" && len(files) == 2:
		err = checkProof(files[0], files[1])
	case command == "extends" && len(files) == 3:
		err = checkExtends(files[0], files[1], files[2])
	case command == "sign" && len(files) == 2:
		err = sign(files[0], files[1])
	default:
		exit(2, usage)
	}
	if err != nil {
		exit(1, err)
	}
}
