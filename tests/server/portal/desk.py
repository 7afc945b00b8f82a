"""A privacy officer at the portal's API."""

PHYSICIAN = {"role": "physician", "purpose": "treatment", "destination": "trusted"}
BILLING = {"role": "billing", "purpose": "billing", "destination": "trusted"}
RESEARCH = {"role": "research", "purpose": "research", "destination": "trusted"}
SCHEDULING = {"role": "scheduling", "purpose": "patient-outreach", "destination": "trusted"}
FOUR = [PHYSICIAN, BILLING, RESEARCH, SCHEDULING]

JOHN, MARY = "john-7f3c91", "mary-20b8"


class Desk:
    def __init__(self, gateway, subject="officer", tenant="default"):
        self.gateway = gateway
        self.key = gateway.key("compliance", "medgate:portal", subject=subject, tenant=tenant)

    def get(self, path, status=200, **params):
        return _body(self.gateway.get(f"/api/portal{path}", self.key, **params), status)

    def post(self, path, status=200, **body):
        headers = self.gateway.headers(self.key)
        return _body(
            self.gateway.client.post(f"/api/portal{path}", headers=headers, json=body), status
        )

    def consent(self, patient_id=MARY, **terms):
        return self.post("/consents", patient_id=patient_id, terms=terms)["id"]

    def edit_rule(self, rule_id, **settings):
        """The proposal that changes one rule of the policy in force."""
        current = self.get("/rules")
        for rule in current["policy"]["rules"]:
            rule |= settings if rule["id"] == rule_id else {}
        return {"based_on": current["version"], "policy": current["policy"]}


def _body(response, status):
    assert response.status_code == status, response.text
    return (
        response.json()
        if "json" in response.headers.get("content-type", "") and response.content
        else response
    )
