package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/rules"
)

// Table is a [storage.Table] on DynamoDB.
type Table struct {
	client *dynamodb.Client
	name   string
}

// NewTable uses the table of that name.
func NewTable(cfg aws.Config, name string) *Table {
	return &Table{client: dynamodb.NewFromConfig(Tune(cfg)), name: name}
}

// Get implements [storage.Table].
func (t *Table) Get(ctx context.Context, key storage.Key) (storage.Item, error) {
	if err := rules.CheckKey(key); err != nil {
		return storage.Item{}, err
	}
	out, err := t.client.GetItem(ctx, &dynamodb.GetItemInput{TableName: &t.name, Key: encodeItem(key), ConsistentRead: new(true)})
	if err == nil && len(out.Item) == 0 {
		err = storage.ErrNotFound
	}
	if err != nil {
		return storage.Item{}, failure(err, "get item %q", key)
	}
	return decodeItem(out.Item)
}

// Query implements [storage.Table].
func (t *Table) Query(ctx context.Context, q storage.Query) (storage.Page, error) {
	if err := rules.CheckQuery(q); err != nil {
		return storage.Page{}, err
	}
	if q.To != "" && rules.Start(q) > q.To {
		return storage.Page{}, nil // DynamoDB calls an empty range an error.
	}
	var e expression
	in := &dynamodb.QueryInput{TableName: &t.name, ConsistentRead: new(true), KeyConditionExpression: e.keyRange(q)}
	in.ExpressionAttributeNames, in.ExpressionAttributeValues = e.names, e.values
	if q.After != "" && q.After >= q.From {
		in.ExclusiveStartKey = encodeItem(storage.Key{Partition: q.Partition, Sort: q.After})
	}
	if q.Limit > 0 {
		in.Limit = new(int32(min(q.Limit, math.MaxInt32)))
	}
	out, err := t.client.Query(ctx, in)
	if err != nil {
		return storage.Page{}, failure(err, "query partition %q", q.Partition)
	}
	page := storage.Page{Next: decodeKey(out.LastEvaluatedKey).Sort}
	for _, stored := range out.Items {
		item, err := decodeItem(stored)
		if err != nil {
			return storage.Page{}, err
		}
		page.Items = append(page.Items, item)
	}
	return page, nil
}

// Write implements [storage.Table].
func (t *Table) Write(ctx context.Context, w storage.Write) (storage.Item, error) {
	if err := rules.CheckWrite(w); err != nil {
		return storage.Item{}, err
	}
	updated, err := t.write(ctx, w)
	if failed, ok := errors.AsType[*types.ConditionalCheckFailedException](err); ok {
		return storage.Item{}, refusal(0, failed.Item)
	}
	if err != nil {
		return storage.Item{}, failure(classify(errorCode(err), err), "write item %q", w.Key)
	}
	return decodeItem(updated)
}

// oldItem asks for the item that a condition was tested on, if it fails. That costs nothing more.
const oldItem = types.ReturnValuesOnConditionCheckFailureAllOld

// refusal is the error for the write at that index, whose conditions did not hold for an item or for none.
func refusal(index int, tested attributes) error {
	if len(tested) == 0 {
		return &storage.ConditionError{Index: index}
	}
	item, err := decodeItem(tested)
	if err != nil {
		return err
	}
	return &storage.ConditionError{Index: index, Item: &item}
}

func (t *Table) write(ctx context.Context, w storage.Write) (updated attributes, err error) {
	var e expression
	condition := e.condition(w.If)
	switch w.Op {
	case storage.Put:
		_, err = t.client.PutItem(ctx, &dynamodb.PutItemInput{
			TableName: &t.name, Item: encodeItem(w.Key, w.Set...), ConditionExpression: condition,
			ExpressionAttributeNames: e.names, ExpressionAttributeValues: e.values, ReturnValuesOnConditionCheckFailure: oldItem,
		})
		return nil, err
	case storage.Delete:
		_, err = t.client.DeleteItem(ctx, &dynamodb.DeleteItemInput{
			TableName: &t.name, Key: encodeItem(w.Key), ConditionExpression: condition,
			ExpressionAttributeNames: e.names, ExpressionAttributeValues: e.values, ReturnValuesOnConditionCheckFailure: oldItem,
		})
		return nil, err
	}
	update := e.update(w)
	out, err := t.client.UpdateItem(ctx, &dynamodb.UpdateItemInput{
		TableName: &t.name, Key: encodeItem(w.Key), ConditionExpression: condition, UpdateExpression: update,
		ExpressionAttributeNames: e.names, ExpressionAttributeValues: e.values, ReturnValuesOnConditionCheckFailure: oldItem,
		ReturnValues: types.ReturnValueAllNew,
	}, func(o *dynamodb.Options) {
		if !repeatable(w) {
			o.Retryer = throttlesOnly{o.Retryer}
		}
	})
	if err != nil {
		return nil, err
	}
	return out.Attributes, nil
}

// repeatable reports whether an update may be sent again after a lost reply: it adds nothing, or
// its own success makes one of its conditions false.
func repeatable(w storage.Write) bool {
	set, added := storage.Item{Attrs: w.Set}, storage.Item{Attrs: w.Add}
	return len(w.Add) == 0 || slices.ContainsFunc(w.If, func(cond storage.Cond) bool {
		want := cond.Attr
		switch cond.Test {
		case storage.TestAbsent:
			return true
		case storage.TestLacks:
			return slices.Contains(added.Attr(want.Name).List, want.Text)
		case storage.TestIs:
			next := set.Attr(want.Name)
			return added.Attr(want.Name).Int != 0 || next.Kind == want.Kind && (next.Int != want.Int || next.Text != want.Text)
		default:
			return false
		}
	})
}

// throttlesOnly tries again only when DynamoDB has said that it did nothing.
type throttlesOnly struct{ aws.Retryer }

func (throttlesOnly) IsErrorRetryable(err error) bool { return isThrottle(err) }

// Transact implements [storage.Table]. The SDK sends every try with the same token, so a transaction
// whose reply was lost is not applied twice.
func (t *Table) Transact(ctx context.Context, writes []storage.Write) error {
	if err := rules.CheckTransaction(writes); err != nil {
		return err
	}
	actions := make([]types.TransactWriteItem, len(writes))
	for i, w := range writes {
		actions[i] = t.action(w)
	}
	_, err := t.client.TransactWriteItems(ctx, &dynamodb.TransactWriteItemsInput{TransactItems: actions})
	if err == nil {
		return nil
	}
	i, reason := whyCanceled(err)
	code := cmp.Or(aws.ToString(reason.Code), errorCode(err))
	if code == "ConditionalCheckFailed" {
		return refusal(i, reason.Item)
	}
	return failure(classify(code, err), "transaction on item %q and %d more", writes[0].Key, len(writes)-1)
}

// whyCanceled returns the first reason for which a transaction was cancelled, if it was, and the index of that write.
// The first decides: after a conflict, a later failed condition may not be the first.
func whyCanceled(err error) (int, types.CancellationReason) {
	if canceled, ok := errors.AsType[*types.TransactionCanceledException](err); ok {
		for i, reason := range canceled.CancellationReasons {
			if code := aws.ToString(reason.Code); code != "None" && code != "" {
				return i, reason
			}
		}
	}
	return 0, types.CancellationReason{}
}

// retryThrottledTransaction has the SDK repeat a transaction that throttling cancelled, which it would not by itself.
// Nothing of a cancelled transaction is applied.
func retryThrottledTransaction(err error) aws.Ternary {
	if _, reason := whyCanceled(err); errors.Is(classify(aws.ToString(reason.Code), err), storage.ErrThrottled) {
		return aws.TrueTernary
	}
	return aws.UnknownTernary
}

func (t *Table) action(w storage.Write) types.TransactWriteItem {
	var e expression
	key, condition := encodeItem(w.Key), e.condition(w.If)
	switch w.Op {
	case storage.Put:
		return types.TransactWriteItem{Put: &types.Put{
			TableName: &t.name, Item: encodeItem(w.Key, w.Set...), ConditionExpression: condition,
			ExpressionAttributeNames: e.names, ExpressionAttributeValues: e.values,
			ReturnValuesOnConditionCheckFailure: oldItem,
		}}
	case storage.Update:
		update := e.update(w)
		return types.TransactWriteItem{Update: &types.Update{
			TableName: &t.name, Key: key, ConditionExpression: condition, UpdateExpression: update,
			ExpressionAttributeNames: e.names, ExpressionAttributeValues: e.values,
			ReturnValuesOnConditionCheckFailure: oldItem,
		}}
	case storage.Delete:
		return types.TransactWriteItem{Delete: &types.Delete{
			TableName: &t.name, Key: key, ConditionExpression: condition,
			ExpressionAttributeNames: e.names, ExpressionAttributeValues: e.values,
			ReturnValuesOnConditionCheckFailure: oldItem,
		}}
	default:
		return types.TransactWriteItem{ConditionCheck: &types.ConditionCheck{
			TableName: &t.name, Key: key, ConditionExpression: condition,
			ExpressionAttributeNames: e.names, ExpressionAttributeValues: e.values,
			ReturnValuesOnConditionCheckFailure: oldItem,
		}}
	}
}

// classify marks a write's error by its code, or by the reason for a cancelled transaction.
func classify(code string, err error) error {
	switch code {
	case "TransactionConflictException", "TransactionConflict":
		return fmt.Errorf("%w: %w", storage.ErrConflict, err)
	case "ThrottlingError", "ProvisionedThroughputExceeded", "RequestLimitExceeded":
		return fmt.Errorf("%w: %w", storage.ErrThrottled, err)
	case "ValidationException", "ValidationError":
		return fmt.Errorf("%w: %w", storage.ErrLimit, err)
	}
	return err
}
