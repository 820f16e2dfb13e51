package rig

import (
	"context"
	"errors"
	"fmt"

	"github.com/sealfeed/sealfeed/localstack/internal/template"
)

const (
	// maxPayloadBytes is Lambda's limit each way. The emulator would cut an event short instead.
	maxPayloadBytes = 6 << 20
	// maxInstances bounds the processes of one function. Further events wait.
	maxInstances = 8
)

var errEventTooLarge = errors.New("the event is over 6 MiB")

// pool runs one function as Lambda does: on the instance that was used last, or a new one.
type pool struct {
	rig      *Rig
	function *template.Function
	slots    chan struct{}
	idle     []*instance // guarded by rig.mu
}

// Invoke returns a function an event, and waits for its answer.
func (r *Rig) Invoke(ctx context.Context, function string, event []byte) ([]byte, error) {
	p, ok := r.pools[function]
	if !ok {
		return nil, fmt.Errorf("the template has no function %q", function)
	}
	return p.Invoke(ctx, event)
}

// Invoke makes a pool a lambda.Handler.
func (p *pool) Invoke(ctx context.Context, event []byte) ([]byte, error) {
	if len(event) > maxPayloadBytes {
		return nil, errEventTooLarge
	}
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	in, err := p.take()
	if err != nil {
		return nil, err
	}
	answer, err := in.invoke(ctx, p.rig.transport, event)
	if err != nil {
		in.kill()
		return nil, err
	}
	p.rig.mu.Lock()
	p.idle = append(p.idle, in)
	p.rig.mu.Unlock()
	if len(answer) > maxPayloadBytes {
		return nil, errors.New("the answer is over 6 MiB")
	}
	return answer, nil
}

// take holds the lock while it starts an instance, so that two never pick the same free port.
func (p *pool) take() (in *instance, err error) {
	r := p.rig
	r.mu.Lock()
	defer r.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		in, p.idle = p.idle[last], p.idle[:last]
		return in, nil
	}
	key := fmt.Sprintf("%s-%d", p.function.Name, len(r.instances))
	for range 3 { // something else may take a port first
		if in, err = r.startInstance(p.function, key); err == nil {
			r.instances[key] = in
			break
		}
	}
	return in, err
}

func (r *Rig) instance(key string) *instance {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.instances[key]
}

// Recycle ends a function's idle instances, so that its next event meets a cold start.
func (r *Rig) Recycle(function string) {
	r.mu.Lock()
	p := r.pools[function]
	idle := p.idle
	p.idle = nil
	r.mu.Unlock()
	for _, in := range idle {
		in.kill()
	}
}
