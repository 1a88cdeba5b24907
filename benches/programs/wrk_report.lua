-- Makes wrk report as the other load clients do, and keep its connections open until it is killed.

local function say(line)
    io.write(line, "\n")
    io.flush()
end

function setup()
    say('{"started":true}')
end

function done(summary)
    local errors = 0
    for _, count in pairs(summary.errors) do
        errors = errors + count
    end
    say(string.format('{"requests":%d,"errors":%d}', summary.requests, errors))
    io.read()
end
