package main

import (
	"context"
	"fmt"
	"sync"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
)

type delivery struct {
	message
	receipt
	Queue       int   `json:"queue"`
	StoredAtMs  int64 `json:"stored_at_ms"`
	StoredBytes int32 `json:"stored_bytes"`
	Retries     int32 `json:"retries"`
}

func deliveriesOf(messages []*primitive.MessageExt) (deliveries []delivery) {
	for _, m := range messages {
		deliveries = append(deliveries, delivery{
			message:     message{string(m.Body), m.GetTags(), m.GetKeys(), m.GetProperties()},
			receipt:     receipt{m.MsgId, m.QueueOffset},
			Queue:       m.Queue.QueueId,
			StoredAtMs:  m.StoreTimestamp,
			StoredBytes: m.StoreSize,
			Retries:     m.ReconsumeTimes,
		})
	}
	return deliveries
}

type receiver struct {
	rocketmq.PushConsumer
	mutex        sync.Mutex
	received     []delivery
	failuresLeft int
}

func startPushConsumer(r request) (client, error) {
	model := consumer.Clustering
	if r.Broadcast {
		model = consumer.BroadCasting
	}
	c, err := rocketmq.NewPushConsumer(
		consumer.WithNameServer([]string{r.Nameserver}),
		consumer.WithGroupName(r.Group),
		consumer.WithInstance(r.Name),
		consumer.WithCredentials(r.credentials()),
		consumer.WithTls(r.TLS),
		consumer.WithConsumeFromWhere(consumer.ConsumeFromFirstOffset),
		consumer.WithConsumerModel(model),
		consumer.WithConsumerOrder(r.Orderly),
		consumer.WithMaxReconsumeTimes(r.MaxRetries),
	)
	if err != nil {
		return nil, err
	}
	started := &receiver{PushConsumer: c, failuresLeft: r.Failures}
	selector := consumer.MessageSelector{Type: consumer.TAG, Expression: r.Tags}
	if r.SQL != "" {
		selector = consumer.MessageSelector{Type: consumer.SQL92, Expression: r.SQL}
	}
	if err := c.Subscribe(r.Topic, selector, started.consume); err != nil {
		return nil, err
	}
	return started, c.Start()
}

func (c *receiver) consume(
	_ context.Context, messages ...*primitive.MessageExt,
) (consumer.ConsumeResult, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.received = append(c.received, deliveriesOf(messages)...)
	if c.failuresLeft > 0 {
		c.failuresLeft--
		return consumer.ConsumeRetryLater, nil
	}
	return consumer.ConsumeSuccess, nil
}

func (c *receiver) call(r request) (any, error) {
	if r.Operation != "received" {
		return nil, fmt.Errorf("a push consumer cannot %s", r.Operation)
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return append([]delivery{}, c.received...), nil
}

type puller struct {
	rocketmq.PullConsumer
	queue *primitive.MessageQueue
}

func startPullConsumer(r request) (client, error) {
	c, err := rocketmq.NewPullConsumer(
		consumer.WithNameServer([]string{r.Nameserver}),
		consumer.WithGroupName(r.Group),
		consumer.WithInstance(r.Name),
		consumer.WithCredentials(r.credentials()),
		consumer.WithTls(r.TLS), // All clients of a process share this setting.
	)
	if err != nil {
		return nil, err
	}
	if err := c.Subscribe(r.Topic, consumer.MessageSelector{}); err != nil {
		return nil, err
	}
	return puller{c, &primitive.MessageQueue{Topic: r.Topic, BrokerName: r.BrokerName}}, c.Start()
}

func (c puller) call(r request) (any, error) {
	if r.Operation != "pull_all" {
		return nil, fmt.Errorf("a pull consumer cannot %s", r.Operation)
	}
	var all []delivery
	for offset, end := int64(0), int64(1); offset < end; {
		result, err := c.PullFrom(context.Background(), c.queue, offset, 32)
		if err != nil {
			return nil, err
		}
		all = append(all, deliveriesOf(result.GetMessageExts())...)
		offset, end = result.NextBeginOffset, result.MaxOffset
	}
	return all, nil
}
