package httpapi

import (
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Function names the Lambda function that serves a route.
type Function string

// The functions behind the API.
const (
	Ingest Function = "ingest"
	Read   Function = "read"
	Waiter Function = "waiter"
	Admin  Function = "admin"
	All    Function = ""
)

// Route is a method and a path, in the form that OpenAPI and API Gateway share.
type Route struct {
	Method, Path string
	Function     Function
}

// Routes lists every route.
func Routes() []Route {
	var all []Route
	for _, r := range routes() {
		all = append(all, r.Route)
	}
	return all
}

type route struct {
	Route
	access access
	params []string // the query parameters that it takes
	body   bodyKind
	memory int64 // what its handler may need, apart from the body
	handle handler
}

// access is what a route asks of the token. One that is a scope is checked on the {feed} of the path;
// a handler that learns of other feeds checks them with [call.require].
type access string

const (
	public   access = "none"
	anyToken access = "any" // lists too, which then show only what the token may see
	rootOnly access = "root"

	mayRead    = access(api.ScopeRead)
	mayAppend  = access(api.ScopeAppend)
	mayConsume = access(api.ScopeConsume)
	mayAdmin   = access(api.ScopeAdmin)
)

var (
	listParams = []string{"after", "limit"}
	pageParams = []string{"from", "to", "since", "mode", "limit", "max_bytes", "payload"}

	diffParams         = with(listParams, "from", "to", "stream", "prefix", "values")
	streamParams       = []string{"from", "mode", "limit", "max_bytes", "payload"}
	streamAppendParams = []string{"expect_seq", "defer_checks"}
	subscriptionParams = with(pageParams, "segments", "member")
)

func with(params []string, more ...string) []string { return slices.Concat(params, more) }

func routes() []route {
	const (
		feed     = "/v1/feeds/{feed}"
		stream   = feed + "/streams/{stream}"
		snapshot = feed + "/snapshots/{id}"
		restore  = feed + "/restores/{id}"
		sub      = "/v1/subscriptions/{name}"

		namespaces = icebergRoot + "/v1/namespaces"
		namespace  = namespaces + "/{namespace}"
	)
	all := []route{
		{Route{"GET", "/v1/feeds", Read}, anyToken, listParams, noBody, pageMemory, paged(listFeeds)},
		{Route{"PUT", feed, Admin}, mayAdmin, nil, jsonBody, smallMemory, decoded(createFeed)},
		{Route{"GET", feed, Read}, mayRead, nil, noBody, smallMemory, getFeed},
		{Route{"PATCH", feed, Admin}, mayAdmin, nil, jsonBody, smallMemory, decoded(updateFeed)},
		{Route{"DELETE", feed, Admin}, mayAdmin, nil, noBody, smallMemory, deleteFeed},

		{Route{"POST", feed + "/records", Ingest}, mayAppend, with(nil, "seal"), recordsBody, smallMemory, appendToFeed},
		{Route{"POST", feed + "/seal", Ingest}, mayAppend, nil, noBody, bulkMemory, sealPending},
		{Route{"POST", feed + "/streams", Ingest}, mayAppend, nil, jsonBody, smallMemory, decoded(openStream)},
		{Route{"POST", stream + "/records", Ingest}, mayAppend, streamAppendParams, recordsBody, smallMemory, appendToStream},
		{Route{"POST", stream + "/seal", Ingest}, mayAppend, nil, jsonBody, bulkMemory, onStream(sealStream)},
		{Route{"DELETE", stream, Ingest}, mayAppend, with(nil, "force"), noBody, smallMemory, abortStream},
		{Route{"POST", stream + "/load", Ingest}, mayAppend, nil, jsonBody, recordMemory, onStream(loadStream)},
		{Route{"POST", feed + "/loads", Ingest}, mayAppend, nil, jsonBody, smallMemory, decoded(reportLoad)},
		{Route{"POST", stream + "/approve", Admin}, mayAdmin, nil, noBody, bulkMemory, onStream(approveLoad)},
		{Route{"POST", stream + "/reject", Admin}, mayAdmin, nil, noBody, smallMemory, onStream(rejectLoad)},
		{Route{"POST", "/v1/transactions", Ingest}, anyToken, with(nil, "seal"), recordsBody, recordMemory, transact},
		{Route{"PUT", "/v1/sources/{id}", Ingest}, mayAppend, nil, jsonBody, recordMemory, decoded(reportSource)},
		{Route{"GET", "/v1/sources/{id}", Read}, anyToken, nil, noBody, recordMemory, getSource},

		{Route{"GET", feed + "/head", Read}, mayRead, with(nil, "at"), noBody, smallMemory, getHead},
		{Route{"GET", feed + "/log", Read}, mayRead, with(listParams, "from"), noBody, pageMemory, paged(getLog)},
		{Route{"GET", feed + "/records", Read}, mayRead, pageParams, noBody, pageMemory, readPage},
		{Route{"GET", feed + "/records/{offset}", Read}, mayRead, with(nil, "payload"), noBody, recordMemory, getRecord},
		{Route{"GET", feed + "/latest", Read}, mayRead, with(nil, "key", "at"), noBody, recordMemory, getLatest},
		{Route{"GET", feed + "/history", Read}, mayRead, with(listParams, "key"), noBody, pageMemory, getHistory},
		{Route{"GET", feed + "/diff", Read}, mayRead, diffParams, noBody, bulkMemory, getDiff},
		{Route{"GET", feed + "/table", Read}, mayRead, with(listParams, "at", "prefix", "payload"), noBody, bulkMemory, getTable},
		{Route{"GET", feed + "/scan", Read}, mayRead, scanParams, noBody, bulkMemory, getScan},
		{Route{"GET", feed + "/streams", Read}, mayRead, with(listParams, "state"), noBody, pageMemory, paged(listStreams)},
		{Route{"GET", stream, Read}, mayRead, nil, noBody, smallMemory, onStream(getStream)},
		{Route{"GET", stream + "/records", Read}, mayRead, streamParams, noBody, bulkMemory, readStream},

		{Route{"GET", feed + "/schema", Read}, mayRead, with(nil, "at"), noBody, recordMemory, getSchema},
		{Route{"PUT", feed + "/schema", Admin}, mayAdmin, nil, jsonBody, bulkMemory, decoded(setSchema)},
		{Route{"DELETE", feed + "/schema", Admin}, mayAdmin, nil, noBody, recordMemory, dropSchema},

		{Route{"GET", feed + "/poll", Waiter}, mayRead, with(pageParams, "wait"), noBody, pageMemory, pollFeed},
		{Route{"GET", sub + "/poll", Waiter}, mayConsume, with(subscriptionParams, "wait", "advance"), noBody, pageMemory, pollSubscription},
		{Route{"GET", "/v1/subscriptions", Read}, anyToken, with(listParams, "feed"), noBody, pageMemory, paged(listSubscriptions)},
		{Route{"GET", sub, Read}, mayConsume, nil, noBody, smallMemory, getSubscription},
		{Route{"GET", sub + "/records", Read}, mayConsume, subscriptionParams, noBody, pageMemory, readSubscription},
		{Route{"GET", sub + "/acks", Read}, mayConsume, listParams, noBody, recordMemory, paged(listAcks)},
		{Route{"PUT", sub, Admin}, mayConsume, with(nil, "feed", "feed_id", "from"), noBody, smallMemory, bindSubscription},
		{Route{"DELETE", sub, Admin}, mayConsume, nil, noBody, smallMemory, deleteSubscription},
		{Route{"POST", sub + "/advance", Admin}, mayConsume, nil, jsonBody, recordMemory, decoded(advance)},
		{Route{"POST", sub + "/ack", Admin}, mayConsume, nil, jsonBody, recordMemory, decoded(ack)},
		{Route{"POST", sub + "/seek", Admin}, mayConsume, nil, jsonBody, recordMemory, decoded(seek)},
		{Route{"PUT", sub + "/members/{id}", Admin}, mayConsume, nil, jsonBody, recordMemory, decoded(join)},
		{Route{"DELETE", sub + "/members/{id}", Admin}, mayConsume, nil, noBody, recordMemory, leave},
		{Route{"PUT", sub + "/push", Admin}, mayAdmin, nil, jsonBody, recordMemory, decoded(putPush)},
		{Route{"GET", sub + "/push", Admin}, mayAdmin, nil, noBody, smallMemory, getPush},
		{Route{"DELETE", sub + "/push", Admin}, mayAdmin, nil, noBody, recordMemory, deletePush},
		{Route{"POST", sub + "/redrive", Admin}, mayAdmin, nil, noBody, bulkMemory, redrive},

		{Route{"POST", feed + "/trim", Admin}, mayAdmin, nil, jsonBody, bulkMemory, decoded(trim)},
		{Route{"POST", feed + "/compact", Admin}, mayAdmin, nil, jsonBody, bulkMemory, decoded(compact)},
		{Route{"POST", feed + "/maintain", Admin}, mayAdmin, nil, noBody, bulkMemory, maintain},
		{Route{"GET", feed + "/verify", Read}, mayRead, with(nil, "after"), noBody, bulkMemory, verifyFeed},
		{Route{"POST", feed + "/fork", Admin}, mayAdmin, nil, jsonBody, pageMemory, decoded(fork)},
		{Route{"GET", "/v1/merge", Read}, mayRead, with(listParams, "left", "right", "base"), noBody, bulkMemory, previewMerge},
		{Route{"POST", "/v1/merge", Admin}, mayAdmin, nil, jsonBody, bulkMemory, decoded(applyMerge)},
		{Route{"POST", feed + "/revert", Admin}, mayAdmin, nil, jsonBody, bulkMemory, decoded(revert)},

		{Route{"POST", feed + "/erase", Admin}, mayAdmin, nil, jsonBody, bulkMemory, decoded(eraseKeys)},
		{Route{"POST", feed + "/suppressed", Read}, mayRead, nil, jsonBody, bulkMemory, decoded(findSuppressed)},
		{Route{"GET", feed + "/erasures", Admin}, mayAdmin, listParams, noBody, pageMemory, paged(listErasures)},
		{Route{"GET", feed + "/erasures/{id}", Admin}, mayAdmin, nil, noBody, recordMemory, getErasure},

		{Route{"POST", feed + "/snapshots", Admin}, mayAdmin, nil, jsonBody, bulkMemory, decoded(createSnapshot)},
		{Route{"GET", snapshot + "/segments", Read}, mayAdmin, with(nil, "from", "to"), noBody, pageMemory, readSegment},
		{Route{"DELETE", snapshot, Admin}, mayAdmin, nil, noBody, smallMemory, releaseSnapshot},
		{Route{"GET", feed + "/ledger", Read}, mayAdmin, listParams, noBody, pageMemory, paged(getLedger)},
		{Route{"PUT", restore, Admin}, mayAdmin, nil, jsonBody, pageMemory, decoded(beginRestore)},
		{Route{"POST", restore + "/ledger", Admin}, mayAdmin, nil, jsonBody, recordMemory, decoded(restoreLedgerEntry)},
		{Route{"POST", restore + "/segments", Admin}, mayAdmin, nil, recordsBody, pageMemory, restoreSegment},
		{Route{"POST", restore + "/subscriptions", Admin}, mayAdmin, nil, jsonBody, recordMemory, decoded(restoreSubscription)},
		{Route{"POST", restore + "/finish", Admin}, mayAdmin, nil, jsonBody, pageMemory, decoded(finishRestore)},
		{Route{"DELETE", restore, Admin}, mayAdmin, nil, noBody, smallMemory, abortRestore},

		{Route{"GET", feed + "/iceberg", Read}, mayRead, nil, noBody, smallMemory, getIceberg},
		{Route{"POST", feed + "/iceberg/refresh", Admin}, mayAdmin, nil, jsonBody, bulkMemory, decoded(refreshIceberg)},
		{Route{"GET", icebergRoot + "/v1/config", Admin}, mayRead, nil, noBody, 0, getCatalogConfig},
		{Route{"GET", namespaces, Admin}, mayRead, with(nil, "parent"), noBody, recordMemory, listNamespaces},
		{Route{"GET", namespace, Admin}, mayRead, nil, noBody, recordMemory, getNamespace},
		{Route{"HEAD", namespace, Admin}, mayRead, nil, noBody, recordMemory, headNamespace},
		{Route{"GET", namespace + "/tables", Admin}, mayRead, nil, noBody, recordMemory, listTables},
		{Route{"GET", namespace + "/tables/{table}", Admin}, mayRead, nil, noBody, pageMemory, loadTable},
		{Route{"HEAD", namespace + "/tables/{table}", Admin}, mayRead, nil, noBody, smallMemory, headTable},

		{Route{"POST", "/v1/tokens", Admin}, rootOnly, nil, jsonBody, smallMemory, decoded(createToken)},
		{Route{"GET", "/v1/tokens", Admin}, rootOnly, listParams, noBody, pageMemory, paged(listTokens)},
		{Route{"DELETE", "/v1/tokens/{name}", Admin}, rootOnly, nil, noBody, smallMemory, deleteToken},

		{Route{"GET", "/v1/status", Read}, anyToken, with(nil, "after"), noBody, pageMemory, getStatus},
		{Route{"GET", "/v1/info", Read}, anyToken, nil, noBody, 0, getInfo},
		{Route{"GET", "/healthz", Read}, public, nil, noBody, 0, getHealth},
		{Route{"GET", "/", Read}, public, nil, noBody, 0, getConsolePage},
		{Route{"GET", "/console/{file}", Read}, public, nil, noBody, 0, getConsoleFile},
	}
	for i := range all {
		if all[i].takesID() {
			all[i].params = with(all[i].params, "id")
		}
	}
	return all
}

// metricsRoute is not in the table, since only a long-lived process has totals to show.
var metricsRoute = route{Route{"GET", "/metrics", All}, anyToken, nil, noBody, recordMemory, getMetrics}
