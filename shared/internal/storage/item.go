package storage

// ExpiresAttr names the number that holds an item's time to live, in Unix seconds. The backend
// deletes the item some time after that, perhaps days, and gives it out until then. 0 is never.
const ExpiresAttr = "expires"

// Key names an item. Neither part is empty.
type Key struct {
	Partition, Sort string
}

// Item is a key and its attributes, in no particular order.
type Item struct {
	Key
	Attrs []Attr
}

// Kind is the type of an attribute.
type Kind uint8

// The types of attribute.
const (
	KindInt Kind = iota + 1
	KindText
	KindBytes
	KindList
)

// Attr is a named value, held in the field that Kind names. The names "pk" and "sk" are taken.
type Attr struct {
	Name  string
	Kind  Kind
	Int   int64
	Text  string
	Bytes []byte
	List  []string
}

// Int makes a number attribute.
func Int(name string, n int64) Attr { return Attr{Name: name, Kind: KindInt, Int: n} }

// Text makes a UTF-8 attribute.
func Text(name, s string) Attr { return Attr{Name: name, Kind: KindText, Text: s} }

// Bytes makes a binary attribute.
func Bytes(name string, b []byte) Attr { return Attr{Name: name, Kind: KindBytes, Bytes: b} }

// List makes an attribute that is a list of texts.
func List(name string, elements ...string) Attr {
	return Attr{Name: name, Kind: KindList, List: elements}
}

// Attr returns the attribute of that name, or the zero Attr.
func (it Item) Attr(name string) Attr {
	for _, attr := range it.Attrs {
		if attr.Name == name {
			return attr
		}
	}
	return Attr{}
}

// Size is the item's size as DynamoDB limits and bills it, rounded up where that is approximate.
func (it Item) Size() int {
	size := len("pk") + len(it.Partition) + len("sk") + len(it.Sort)
	for _, attr := range it.Attrs {
		size += len(attr.Name) + len(attr.Text) + len(attr.Bytes)
		switch attr.Kind {
		case KindInt:
			size += 2
			for n := attr.Int / 100; n != 0; n /= 100 {
				size++
			}
		case KindList:
			size += 3 + len(attr.List)
			for _, element := range attr.List {
				size += len(element)
			}
		case KindText, KindBytes:
		}
	}
	return size
}
