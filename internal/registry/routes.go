package registry

import "github.com/topicwarden/topicwarden/internal/access"

// route is one request of the registry's API that the gateway serves. Any other answers 404, on which clients fall back.
type route struct {
	pattern string
	api     string // its name in the trail and the metrics
	// needs is the permission on the path's subject. Any but Describe makes it a change.
	needs access.Operation
	serve func(*exchange) ([]byte, error)
}

func routes() []route {
	return []route{
		{"GET /subjects", "ListSubjects", access.Describe, listSubjects},
		{"GET /subjects/{subject}/versions", "ListVersions", access.Describe, relay},
		{"GET /subjects/{subject}/versions/{version}", "GetVersion", access.Describe, getVersion},
		{"GET /subjects/{subject}/versions/{version}/schema", "GetVersion", access.Describe, relay},
		{"GET /subjects/{subject}/versions/{version}/referencedby", "ListReferrers", access.Describe, listReferrers},
		{"GET /subjects/{subject}/metadata", "GetVersion", access.Describe, getVersion},
		{"POST /subjects/{subject}", "LookUpSchema", access.Describe, lookUpSchema},
		{"POST /subjects/{subject}/versions", apiRegister, access.Write, registerSchema},
		{"DELETE /subjects/{subject}", "DeleteSubject", access.AlterConfigs, relay},
		{"DELETE /subjects/{subject}/versions/{version}", "DeleteVersion", access.AlterConfigs, relay},
		{"POST /compatibility/subjects/{subject}/versions", "CheckCompatibility", access.Describe, checkCompatibility},
		{"POST /compatibility/subjects/{subject}/versions/{version}", "CheckCompatibility", access.Describe, checkCompatibility},

		{"GET /schemas", "ListSchemas", access.Describe, listSchemas},
		{"GET /schemas/types", "ListSchemaTypes", access.Describe, relay},
		{"GET /schemas/ids/{id}", "GetSchema", access.Describe, getSchema},
		{"GET /schemas/ids/{id}/{part}", "GetSchema", access.Describe, getSchema},
		{"GET /schemas/guids/{guid}", "GetSchema", access.Describe, getSchema},
		{"GET /schemas/guids/{guid}/ids", "GetSchema", access.Describe, getIDsOfGUID},

		{"GET /config", "GetConfig", access.Describe, relayConfig},
		{"PUT /config", "SetConfig", access.AlterConfigs, nil},
		{"DELETE /config", "DeleteConfig", access.AlterConfigs, nil},
		{"GET /config/{subject}", "GetConfig", access.Describe, relayConfig},
		{"PUT /config/{subject}", "SetConfig", access.AlterConfigs, setConfig},
		{"DELETE /config/{subject}", "DeleteConfig", access.AlterConfigs, relayConfig},
		{"GET /mode", "GetMode", access.Describe, relay},
		{"PUT /mode", "SetMode", access.AlterConfigs, nil},
		{"DELETE /mode", "DeleteMode", access.AlterConfigs, nil},
		{"GET /mode/{subject}", "GetMode", access.Describe, relay},
		{"PUT /mode/{subject}", "SetMode", access.AlterConfigs, setMode},
		{"DELETE /mode/{subject}", "DeleteMode", access.AlterConfigs, relay},
	}
}

const apiRegister = "RegisterSchema"

// passedParameters are the query parameters that hold no subject and tell of no other namespace.
var passedParameters = []string{"deleted", "deletedOnly", "permanent", "normalize", "verbose", "defaultToGlobal", "latestOnly", "format", "ruleType", "key", "value"}
