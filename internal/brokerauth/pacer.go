package brokerauth

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/time/rate"
)

// An MSK broker takes 100 new IAM connections a second. Half is left for other replicas and clients.
const (
	iamDialRate  = 50
	iamDialBurst = 10
)

// Pacer spaces out new connections to each broker. Namespaces take turns, so one with many waiting connections delays
// another by at most one. The zero value is ready for use.
type Pacer struct {
	mu      sync.Mutex
	brokers map[string]*pacedBroker // by address
}

type pacedBroker struct {
	limiter *rate.Limiter
	turns   map[string]chan struct{} // by namespace; holds a value while one of its connections waits for the limiter
}

// Wait returns when a namespace may dial a broker.
func (p *Pacer) Wait(ctx context.Context, address, namespace string) error {
	limiter, turn := p.queue(address, namespace)
	var err error
	select {
	case turn <- struct{}{}:
		err = limiter.Wait(ctx)
		<-turn
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return fmt.Errorf("waiting to dial %s, which gets %d new IAM connections a second: %w", address, iamDialRate, err)
	}
	return nil
}

func (p *Pacer) queue(address, namespace string) (*rate.Limiter, chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.brokers == nil {
		p.brokers = map[string]*pacedBroker{}
	}
	broker := p.brokers[address]
	if broker == nil {
		broker = &pacedBroker{rate.NewLimiter(iamDialRate, iamDialBurst), map[string]chan struct{}{}}
		p.brokers[address] = broker
	}
	if broker.turns[namespace] == nil {
		broker.turns[namespace] = make(chan struct{}, 1)
	}
	return broker.limiter, broker.turns[namespace]
}
