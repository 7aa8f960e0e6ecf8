// Exercises Duktape's compiler, interpreter, collector and built-ins. Each task returns a value
// that depends on all of its work. The driver sets `rounds`.
var seed = 1;

function random(bound) {
    seed = (seed * 16807) % 2147483647;
    return seed % bound;
}

function hash(text) {
    var sum = 0;
    for (var i = 0; i < text.length; i++) {
        sum = ((sum << 5) - sum + text.charCodeAt(i)) | 0;
    }
    return (sum >>> 0).toString(16);
}

function words(count) {
    var list = [];
    while (list.length < count) {
        list.push(random(700).toString(36) + "aeiou"[random(5)]);
    }
    return list;
}

var tasks = {
    calls: function () {
        function fibonacci(n) {
            return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
        }
        return fibonacci(20);
    },
    sieve: function () {
        var composite = new Uint8Array(15000), count = 0;
        for (var i = 2; i < composite.length; i++) {
            if (!composite[i]) {
                count++;
                for (var j = i * i; j < composite.length; j += i) composite[j] = 1;
            }
        }
        return count;
    },
    floats: function () {
        var sum = 0;
        for (var y = -1; y < 1; y += 0.08) {
            for (var x = -2; x < 0.5; x += 0.05) {
                var re = 0, im = 0, n = 0;
                while (n++ < 30 && re * re + im * im < 4) {
                    var next = re * re - im * im + x;
                    im = 2 * re * im + y;
                    re = next;
                }
                sum += Math.sqrt(n) + Math.floor(re) / 7;
            }
        }
        return [sum, sum.toFixed(3), sum.toExponential(9), parseFloat("1.5e-7") / 3].join();
    },
    trees: function () {
        function Node(depth) {
            this.left = depth ? new Node(depth - 1) : null;
            this.right = depth ? new Node(depth - 1) : null;
        }
        Node.prototype.size = function () {
            return this.left ? 1 + this.left.size() + this.right.size() : 1;
        };
        return new Node(11).size();
    },
    sort: function () {
        var counts = {};
        words(2000).forEach(function (word) { counts[word] = (counts[word] || 0) + 1; });
        return hash(Object.keys(counts).sort(function (a, b) {
            return counts[b] - counts[a] || (a < b ? -1 : a > b ? 1 : 0);
        }).join());
    },
    text: function () {
        var text = words(500).join(" ").replace(/(\w)(\d+)([aeiou])\b/g, function (all, a, b, c) {
            return c.toUpperCase() + b + "\u00e9" + a;
        });
        return hash(encodeURIComponent(text) + text.split(/\s+/).reverse().join("-").slice(9, 900));
    },
    json: function () {
        var records = words(250).map(function (word, i) {
            return {name: word, value: random(1000) / 8, tags: [i, null, i % 2 === 0]};
        });
        var copy = CBOR.decode(CBOR.encode(JSON.parse(JSON.stringify(records, null, 1))));
        return hash(JSON.stringify(copy)) + " " + new Date(random(1e9) * 1e3).toISOString();
    },
    errors: function () {
        var caught = 0;
        for (var i = 0; i < 400; i++) {
            try {
                if (i % 3) throw new RangeError("at " + i);
                null.field = 1;
            } catch (error) {
                caught += error.name.length;
            } finally {
                caught++;
            }
        }
        return caught;
    },
    compile: function () {
        var sum = 0;
        for (var i = 0; i < 120; i++) {
            sum += new Function("x", "var s = 0; for (var k = 0; k < 4; k++) { switch (k) {" +
                "case 1: s += x % 7; break; default: s ^= x << k; } } return s + " + i)(random(99));
        }
        return sum;
    }
};

for (var round = 0; round < rounds; round++) {
    for (var name in tasks) print(name, tasks[name]());
}
