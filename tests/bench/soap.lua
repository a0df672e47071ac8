-- For wrk: posts the envelope given after "--", then prints "ANSWERED FAILED MICROSECONDS".

function init(args)
    wrk.method = "POST"
    wrk.body = args[1]
    wrk.headers["Content-Type"] = "text/xml; charset=utf-8"
    wrk.headers["SOAPAction"] = '""'
end

function done(summary)
    local errors = summary.errors
    local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
    print(string.format("%d %d %d", summary.requests, failed, summary.duration))
end
