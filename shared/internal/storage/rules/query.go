package rules

import (
	"iter"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// Start returns the least sort key that q can match.
func Start(q storage.Query) string {
	if q.After != "" && q.After >= q.From {
		return q.After + "\x00"
	}
	return q.From
}

// Page makes q's page from the partition's items, in order from [Start]. Like DynamoDB, it does not
// look past a full page, so the page after one can be empty.
func Page(q storage.Query, items iter.Seq2[storage.Item, error]) (storage.Page, error) {
	var page storage.Page
	size := 0
	for item, err := range items {
		// The error comes first: a damaged key may only seem to be past the bound.
		if err != nil {
			return storage.Page{}, err
		}
		if q.To != "" && item.Sort > q.To {
			break
		}
		page.Items = append(page.Items, item)
		size += item.Size()
		if len(page.Items) == q.Limit || size >= storage.MaxQueryBytes {
			page.Next = item.Sort
			break
		}
	}
	return page, nil
}
