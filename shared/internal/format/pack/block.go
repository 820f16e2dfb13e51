package pack

import (
	"fmt"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/columns"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

// Contents is a block's headers and payloads, ready to be read.
type Contents struct {
	byRow    []byte
	byColumn columns.Rows
}

// Load takes a block's opened frame of contents, and uses the memory of the last block's again. Wanted, unless it is nil, is asked about
// offsets in rising order: the other records must then be passed over.
func (c *Contents) Load(block *Block, content []byte, wanted func(api.Offset) bool) error {
	if c.byRow = nil; !block.ByColumn {
		c.byRow = content
		return nil
	}
	var wantsRow func(int) bool
	if hasGaps := block.Last-block.First >= api.Offset(block.Records); wanted != nil && !hasGaps {
		wantsRow = func(row int) bool { return wanted(block.First + api.Offset(row)) }
	}
	if err := c.byColumn.Decode(content, wantsRow); err != nil {
		return err
	}
	if len(c.byColumn.Ends) != block.Records {
		return fmt.Errorf("its columns have %d rows, not %d", len(c.byColumn.Ends), block.Records)
	}
	return nil
}

// BlockReader steps through a block's records.
type BlockReader struct {
	Offset api.Offset // of the record that Next moved to

	identities, contents frame.Reader
	rows                 *columns.Rows // in place of contents
	withContents         bool
	unread               bool // the present record's content is still in contents
	left                 int
	last                 api.Offset
	commits              []record.Commit
	time                 record.Micros
	identity             record.Identity
}

// ReadBlock starts on block i, given its opened frame of identities. With no contents, records have no payloads or headers.
func (d *Directory) ReadBlock(i int, identities []byte, contents *Contents) BlockReader {
	block := &d.Blocks[i]
	b := BlockReader{
		Offset: block.First - 1, identities: frame.NewReader(identities),
		left: block.Records, last: block.Last, commits: d.Commits[d.CommitAt(block.First):],
	}
	switch {
	case contents == nil:
	case block.ByColumn:
		b.rows = &contents.byColumn
	default:
		b.contents, b.withContents = frame.NewReader(contents.byRow), true
	}
	return b
}

// Next moves to the next record. When it returns false, see Err.
func (b *BlockReader) Next() bool {
	if b.unread {
		b.identity.ReadContent(&b.contents, nil)
	}
	if b.left == 0 {
		b.unread = false
		if b.identities.More() || b.contents.More() || b.Offset != b.last {
			b.identities.Fail()
		}
		return false
	}
	b.left--
	b.unread = b.withContents
	b.Offset += api.Offset(b.identities.Int()) + 1
	b.time += record.Micros(b.identities.Signed())
	b.identity.Read(&b.identities)
	for len(b.commits) > 0 && b.commits[0].End.Offset <= b.Offset {
		b.commits = b.commits[1:]
	}
	if len(b.commits) == 0 || b.Offset < b.commits[0].First() {
		b.identities.Fail()
	}
	return b.Err() == nil
}

// Record decodes the present record into r, at most once. It shares the frames' memory.
func (b *BlockReader) Record(r *api.Record) error {
	commit := &b.commits[0]
	b.identity.Fill(r)
	r.Offset, r.Commit, r.Time = b.Offset, commit.End.Commit, b.time.Time()
	r.Stream, r.Seq = commit.Stream, api.Seq(b.Offset-commit.First())
	if b.unread {
		b.identity.ReadContent(&b.contents, r)
		b.unread = false
	} else if b.rows != nil {
		b.contents = frame.NewReader(b.rows.Row(len(b.rows.Ends) - 1 - b.left))
		if b.identity.ReadHeaders(&b.contents, r); b.contents.More() {
			r.Value = b.contents.Rest()
		}
	}
	return b.Err()
}

// Commit returns the present record's commit.
func (b *BlockReader) Commit() *record.Commit { return &b.commits[0] }

// Err reports a block that does not decode.
func (b *BlockReader) Err() error {
	if err := b.identities.Err(); err != nil {
		return err
	}
	return b.contents.Err()
}
