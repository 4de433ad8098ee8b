// Drives the Go client as described in ../../driver.py.
package main

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"

	"github.com/apache/rocketmq-client-go/v2/primitive"
)

type request struct {
	Operation  string
	Name       string
	Nameserver string
	Group      string
	Topic      string
	Tags       string
	Broadcast  bool
	Orderly    bool
	SQL        string
	Failures   int
	MaxRetries int32  `json:"max_retries"`
	BrokerName string `json:"broker_name"`
	Queue      *int
	Messages   []message
	User       struct{ Name, Secret string }
	TLS        bool
}

// Empty ones sign nothing.
func (r request) credentials() primitive.Credentials {
	return primitive.Credentials{AccessKey: r.User.Name, SecretKey: r.User.Secret}
}

type reply struct {
	Result any    `json:"result"`
	Error  string `json:"error,omitempty"`
}

// A client is a producer or consumer that has been started.
type client interface {
	call(request) (any, error)
	Shutdown() error
}

type driver map[string]client

func (clients driver) handle(r request) (result any, err error) {
	switch r.Operation {
	case "producer":
		clients[r.Name], err = startProducer(r)
	case "push_consumer":
		clients[r.Name], err = startPushConsumer(r)
	case "pull_consumer":
		clients[r.Name], err = startPullConsumer(r)
	case "close":
		err = clients[r.Name].Shutdown()
		delete(clients, r.Name)
	default:
		result, err = clients[r.Name].call(r)
	}
	return result, err
}

func main() {
	requests, replies := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	clients := driver{}
	for {
		var r request
		if err := requests.Decode(&r); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		result, err := clients.handle(r)
		answer := reply{Result: result}
		if err != nil {
			answer.Error = err.Error()
		}
		if err := replies.Encode(answer); err != nil {
			log.Fatal(err)
		}
	}
}
