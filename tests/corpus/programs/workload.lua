-- Exercises Lua's compiler, interpreter, collector and libraries. Each task returns a value that
-- depends on all of its work. The argument is the number of rounds.
math.randomseed(1)

local function hash(text)
    local sum = 0xcbf29ce484222325
    for i = 1, #text do
        sum = (sum ~ text:byte(i)) * 0x100000001b3
    end
    return string.format("%016x", sum ~ (sum >> 29))
end

local function words(count)
    local list = {}
    for i = 1, count do
        list[i] = string.char(math.random(97, 122), math.random(97, 102)) .. math.random(40)
    end
    return list
end

local tasks = {}

function tasks.calls()
    local function fibonacci(n)
        return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2)
    end
    return fibonacci(24)
end

function tasks.sieve()
    local composite, count = {}, 0
    for i = 1, 60000 do composite[i] = false end
    for i = 2, #composite do
        if not composite[i] then
            count = count + 1
            for j = i * i, #composite, i do composite[j] = true end
        end
    end
    return count
end

function tasks.floats()
    local sum = 0
    for y = -1, 1, 0.025 do
        for x = -2, 0.5, 0.025 do
            local re, im, n = 0, 0, 0
            while n < 40 and re * re + im * im < 4 do
                re, im, n = re * re - im * im + x, 2 * re * im + y, n + 1
            end
            sum = sum + math.sqrt(n) + re // 1 / 7 + im % 0.3
        end
    end
    return string.format("%.17g %a %d", sum, sum, math.floor(sum) // -7)
end

function tasks.trees()
    local Node = {}
    Node.__index = Node
    function Node.new(depth)
        local node = depth > 0 and {left = Node.new(depth - 1), right = Node.new(depth - 1)} or {}
        return setmetatable(node, Node)
    end
    function Node:size()
        return self.left and 1 + self.left:size() + self.right:size() or 1
    end
    return Node.new(13):size()
end

function tasks.sort()
    local counts, keys = {}, {}
    for _, word in ipairs(words(4000)) do counts[word] = (counts[word] or 0) + 1 end
    for word in pairs(counts) do keys[#keys + 1] = word end
    table.sort(keys, function(a, b)
        return counts[a] > counts[b] or (counts[a] == counts[b] and a < b)
    end)
    return hash(table.concat(keys, ","))
end

function tasks.text()
    local text = table.concat(words(2000), " "):gsub("(%a+)(%d+)", function(letters, digits)
        return digits:reverse() .. letters:upper() .. utf8.char(200 + digits * 50)
    end)
    local packed = {}
    for number in text:gmatch("%d+") do
        packed[#packed + 1] = string.pack("<i3d", -tonumber(number), number / 3)
    end
    return hash(text .. table.concat(packed)) .. " " .. utf8.len(text)
end

function tasks.coroutines()
    local sum = 0
    for square in coroutine.wrap(function()
        for i = 1, 10000 do coroutine.yield(i * i) end
    end) do
        local ok, value = pcall(function(n) return n % 3 == 0 and error({n}) or n end, square)
        sum = sum + (ok and value or -value[1])
    end
    return sum
end

function tasks.compile()
    local sum = 0
    for i = 1, 300 do
        local chunk = assert(load("local s = 0 for k = 1, 4 do if k == 2 then s = s + ... % 7 " ..
            "else s = s ~ (... << k) end end return s + " .. i))
        sum = sum + load(string.dump(chunk))(math.random(99))
    end
    return sum
end

for _ = 1, tonumber(arg[1]) do
    for name in ("calls sieve floats trees sort text coroutines compile"):gmatch("%a+") do
        print(name, tasks[name]())
    end
end
