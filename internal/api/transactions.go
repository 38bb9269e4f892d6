package api

import (
	"regexp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// transactionAPIs leave producer ids alone: sequences are kept per partition, and a transaction is bound to its
// transactional id.
func transactionAPIs() []row {
	transactor := places{"TransactionalID": transactionalID}
	return []row{{
		key: kmsg.InitProducerID, max: 5, request: transactor,
	}, {
		key: kmsg.AddPartitionsToTxn, max: 3, writes: true,
		request: places{"TransactionalID": transactionalID, "Topics.Topic": topicName},
		reply:   places{"Topics.Topic": topicName},
		note:    "Later versions are for brokers",
	}, {
		key: kmsg.AddOffsetsToTxn, max: 4, request: places{"TransactionalID": transactionalID, "Group": groupID},
	}, {
		key: kmsg.EndTxn, max: 5, request: transactor,
	}, {
		key: kmsg.TxnOffsetCommit, max: 6, retry: kerr.CoordinatorLoadInProgress.Code,
		request: places{"TransactionalID": transactionalID, "Group": groupID}.with(nameOrID(), "Topics"),
		reply:   places{}.with(nameOrID(), "Topics"),
	}, {
		key: kmsg.DescribeTransactions, max: 0,
		request: places{"TransactionalIDs": transactionalID},
		reply:   places{"TransactionStates.TransactionalID": transactionalID, "TransactionStates.Topics.Topic": topicName},
		answers: map[string]string{"TransactionalIDs": "TransactionStates"},
	}, {
		key: kmsg.ListTransactions, max: 2, serve: handle(listTransactions),
		request: places{"StateFilters": harmless, "TransactionalIDPattern": byHandler},
		reply: places{
			"UnknownStateFilters": harmless, "TransactionStates.TransactionalID": transactionalID,
			"TransactionStates.TransactionState": harmless,
		},
		note: "The pattern is matched against logical ids",
	}}
}

func listTransactions(x *exchange, request *kmsg.ListTransactionsRequest) (kmsg.Response, error) {
	pattern := request.TransactionalIDPattern
	if pattern == nil || *pattern == "" || x.ns.config.TransactionalIDs.Whole() {
		return x.relay(request)
	}
	var re *regexp.Regexp
	if r := x.inRegexTurn(func() (err error) {
		re, err = compileSmall(*pattern)
		return err
	}); r != nil {
		return x.refuseAll(r)
	}
	re.Longest() // so that a match of the whole id is found if there is one
	request.TransactionalIDPattern = nil
	reply, err := relayThen(x, request, func(reply *kmsg.ListTransactionsResponse) {
		reply.TransactionStates = slices.DeleteFunc(reply.TransactionStates, func(t kmsg.ListTransactionsResponseTransactionState) bool {
			return x.ctx.Err() != nil || !slices.Equal(re.FindStringIndex(t.TransactionalID), []int{0, len(t.TransactionalID)})
		})
	})
	if err == nil && x.ctx.Err() != nil {
		return nil, x.ctx.Err() // the matching was cut short
	}
	return reply, err
}
