"""A FHIR server as a source: what it is asked, live or in a sync. It is only ever read."""
