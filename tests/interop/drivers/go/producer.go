package main

import (
	"context"
	"fmt"
	"time"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
)

const timeout = 20 * time.Second

type message struct {
	Body       string            `json:"body"`
	Tag        string            `json:"tag"`
	Keys       string            `json:"keys"`
	Properties map[string]string `json:"properties"`
}

type receipt struct {
	ID     string `json:"id"`
	Offset int64  `json:"offset"`
}

type outcome struct {
	result *primitive.SendResult
	err    error
}

// Takes the queue that a message names, or else each queue in turn.
type namedQueueOr struct{ producer.QueueSelector }

func (s namedQueueOr) Select(
	m *primitive.Message, queues []*primitive.MessageQueue, lastBroker string,
) *primitive.MessageQueue {
	if m.Queue != nil {
		return queues[m.Queue.QueueId]
	}
	return s.QueueSelector.Select(m, queues, lastBroker)
}

type sender struct{ rocketmq.Producer }

func startProducer(r request) (client, error) {
	p, err := rocketmq.NewProducer(
		producer.WithNameServer([]string{r.Nameserver}),
		producer.WithGroupName(r.Group),
		producer.WithInstanceName(r.Name),
		producer.WithCredentials(r.credentials()),
		producer.WithTls(r.TLS),
		producer.WithSendMsgTimeout(timeout),
		producer.WithRetry(0), // A retry would hide the failure that caused it.
		producer.WithQueueSelector(namedQueueOr{producer.NewRoundRobinQueueSelector()}),
	)
	if err != nil {
		return nil, err
	}
	return sender{p}, p.Start()
}

func (s sender) call(r request) (any, error) {
	ctx := context.Background()
	if r.Operation == "announce" {
		// Only a request to an unknown topic makes it send a heartbeat now. Nobody replies.
		_, _ = s.Request(ctx, time.Millisecond, primitive.NewMessage(r.Name, []byte("hello")))
		return nil, nil
	}
	messages := messagesOf(r)
	if r.Operation == "send_batch" {
		result, err := s.SendSync(ctx, messages...)
		batch, err := outcome{result, err}.receipt()
		return []receipt{batch}, err
	}
	if r.Operation == "request" {
		reply, err := s.Request(ctx, timeout, messages[0])
		if err != nil {
			return nil, err
		}
		return string(reply.Body), nil
	}

	var pending []chan outcome
	for _, m := range messages {
		done := make(chan outcome, 1)
		finish := func(_ context.Context, result *primitive.SendResult, err error) {
			done <- outcome{result, err}
		}
		var err error
		switch r.Operation {
		case "send_sync":
			result, sendErr := s.SendSync(ctx, m)
			finish(ctx, result, sendErr)
			pending = append(pending, done)
		case "send_async":
			err = s.SendAsync(ctx, finish, m)
			pending = append(pending, done)
		case "send_oneway":
			err = s.SendOneWay(ctx, m)
		default:
			err = fmt.Errorf("a producer cannot %s", r.Operation)
		}
		if err != nil {
			return nil, err
		}
	}

	receipts := make([]receipt, len(pending))
	for i, done := range pending {
		var err error
		if receipts[i], err = (<-done).receipt(); err != nil {
			return nil, err
		}
	}
	return receipts, nil
}

func messagesOf(r request) (messages []*primitive.Message) {
	for _, fields := range r.Messages {
		m := primitive.NewMessage(r.Topic, []byte(fields.Body)).WithTag(fields.Tag)
		m.WithProperty(primitive.PropertyKeys, fields.Keys)
		for name, value := range fields.Properties {
			m.WithProperty(name, value)
		}
		if r.Queue != nil {
			m.Queue = &primitive.MessageQueue{QueueId: *r.Queue}
		}
		messages = append(messages, m)
	}
	return messages
}

func (o outcome) receipt() (receipt, error) {
	if o.err != nil {
		return receipt{}, o.err
	}
	if o.result.Status != primitive.SendOK {
		return receipt{}, fmt.Errorf("not stored: %v", o.result)
	}
	return receipt{o.result.MsgID, o.result.QueueOffset}, nil
}
