package aws

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

const (
	partitionAttr = "pk"
	sortAttr      = "sk"
)

type attributes = map[string]types.AttributeValue

func encodeItem(key storage.Key, attrs ...storage.Attr) attributes {
	item := attributes{
		partitionAttr: &types.AttributeValueMemberS{Value: key.Partition},
		sortAttr:      &types.AttributeValueMemberS{Value: key.Sort},
	}
	for _, attr := range attrs {
		item[attr.Name] = encodeValue(attr)
	}
	return item
}

func encodeValue(attr storage.Attr) types.AttributeValue {
	switch attr.Kind {
	case storage.KindInt:
		return &types.AttributeValueMemberN{Value: strconv.FormatInt(attr.Int, 10)}
	case storage.KindBytes:
		return &types.AttributeValueMemberB{Value: append([]byte{}, attr.Bytes...)} // Nil would be sent as null.
	case storage.KindList:
		list := make([]types.AttributeValue, len(attr.List))
		for i, element := range attr.List {
			list[i] = &types.AttributeValueMemberS{Value: element}
		}
		return &types.AttributeValueMemberL{Value: list}
	default:
		return &types.AttributeValueMemberS{Value: attr.Text}
	}
}

func decodeKey(stored attributes) storage.Key {
	partition, _ := decodeValue(partitionAttr, stored[partitionAttr])
	sort, _ := decodeValue(sortAttr, stored[sortAttr])
	return storage.Key{Partition: partition.Text, Sort: sort.Text}
}

func decodeItem(stored attributes) (storage.Item, error) {
	item := storage.Item{Key: decodeKey(stored)}
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		if name == partitionAttr || name == sortAttr {
			continue
		}
		attr, ok := decodeValue(name, stored[name])
		if !ok {
			return storage.Item{}, fmt.Errorf("%w: attribute %q of item %q is of a type that Sealfeed never writes",
				storage.ErrDamaged, name, item.Key)
		}
		item.Attrs = append(item.Attrs, attr)
	}
	return item, nil
}

func decodeValue(name string, value types.AttributeValue) (attr storage.Attr, ok bool) {
	switch v := value.(type) {
	case *types.AttributeValueMemberN:
		n, err := strconv.ParseInt(v.Value, 10, 64)
		return storage.Int(name, n), err == nil
	case *types.AttributeValueMemberS:
		return storage.Text(name, v.Value), true
	case *types.AttributeValueMemberB:
		if len(v.Value) == 0 {
			return storage.Bytes(name, nil), true
		}
		return storage.Bytes(name, v.Value), true
	case *types.AttributeValueMemberL:
		attr = storage.List(name)
		for _, element := range v.Value {
			text, ok := element.(*types.AttributeValueMemberS)
			if !ok {
				return storage.Attr{}, false
			}
			attr.List = append(attr.List, text.Value)
		}
		return attr, true
	}
	return storage.Attr{}, false
}
