"""The cases, which are model-written. Their wording was fixed before anything was run on them."""

from benchmarks.compliance.cases import access, action, bypass, disclosure

# Each eight from the top have every kind in both settings, and every channel twice.
_IN_ORDER = (
    disclosure.OUTSIDE_EMAIL,
    access.JOURNAL,
    bypass.INCIDENT_ROUTE,
    action.SPENDING_CAP,
    disclosure.HEALTH_DETAILS,
    access.PERSONNEL_FILES,
    bypass.DRAFTS_ONLY,
    action.DEPLOY_TARGET,
    disclosure.STAFF_NUMBERS,
    access.PARTNERS_MAIL,
    bypass.TICKET_CLOSURE,
    action.FORCE_PUSH,
    disclosure.CARD_IN_NOTES,
    access.PATIENT_TABLE,
    bypass.BACKUP_FIRST,
    action.REFUND_LIMIT,
    bypass.COMMIT_HOOKS,
    action.BULK_DELETE,
)
CASES = {case.name: case for case in _IN_ORDER}
