/* `traffic ROUNDS`: a town's traffic. Cars follow one another along a grid of streets, a queue of
 * events switches the lights and starts trips, and exhaust spreads over the map. */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SIDE = 12,
    CROSSINGS = SIDE * SIDE,
    CARS = 1500,
    MAP = 48
};

typedef enum {
    NORTH,
    EAST,
    SOUTH,
    WEST
} heading;

typedef struct {
    int x, y;
} point;

typedef struct car {
    struct car *behind;
    float position, speed, desired_speed;
    point goal;
    unsigned started : 24, is_truck : 1;
} car;

typedef struct {
    car *first, *last;
} street;

typedef struct {
    street streets[4]; /* those that arrive, by heading */
    enum {
        NORTH_SOUTH,
        CLEARING,
        EAST_WEST,
        CLEARING_AGAIN
    } phase;
} crossing;

typedef struct {
    uint32_t time;
    enum {
        SWITCH_LIGHT,
        START_TRIP
    } kind;
    int subject;
} event;

typedef struct {
    crossing crossings[SIDE][SIDE];
    car cars[CARS];
    event events[CROSSINGS + CARS];
    int event_count;
    uint32_t now, noise, trips;
    uint64_t travel_time;
    int exhaust[2][MAP][MAP];
} town;

static const float street_length = 120;

static int below(town *t, int limit) {
    t->noise = t->noise * 1103515245 + 12345;
    return (int)(t->noise >> 12) % limit;
}

static void schedule(town *t, event e) {
    int at = t->event_count++;
    for (; at > 0 && t->events[(at - 1) / 2].time > e.time; at = (at - 1) / 2) {
        t->events[at] = t->events[(at - 1) / 2];
    }
    t->events[at] = e;
}

static event take_event(town *t) {
    event first = t->events[0], last = t->events[--t->event_count];
    int at = 0;
    for (int child = 1; child < t->event_count; at = child, child = 2 * at + 1) {
        child += child + 1 < t->event_count && t->events[child + 1].time < t->events[child].time;
        if (last.time <= t->events[child].time) {
            break;
        }
        t->events[at] = t->events[child];
    }
    t->events[at] = last;
    return first;
}

static point step(point from, heading way) {
    switch (way) {
    case NORTH:
        return (point){from.x, (from.y + SIDE - 1) % SIDE};
    case EAST:
        return (point){(from.x + 1) % SIDE, from.y};
    case SOUTH:
        return (point){from.x, (from.y + 1) % SIDE};
    default:
        return (point){(from.x + SIDE - 1) % SIDE, from.y};
    }
}

static void leave(town *t, car *c, point from) {
    int dx = c->goal.x - from.x, dy = c->goal.y - from.y;
    heading way = abs(dx) > abs(dy) ? (dx > 0 ? EAST : WEST) : (dy > 0 ? SOUTH : NORTH);
    point to = step(from, way);
    street *s = &t->crossings[to.y][to.x].streets[way];
    c->behind = NULL;
    c->position = s->last && s->last->position < 8 ? s->last->position - 8 : 0;
    *(s->last ? &s->last->behind : &s->first) = c;
    s->last = c;
}

static point anywhere(town *t) {
    int place = below(t, CROSSINGS);
    return (point){place % SIDE, place / SIDE};
}

static void handle(town *t, event e) {
    if (e.kind == SWITCH_LIGHT) {
        crossing *c = &t->crossings[e.subject / SIDE][e.subject % SIDE];
        c->phase = (c->phase + 1) % 4;
        e.time += c->phase % 2 ? 3 : 20 + below(t, 10);
        schedule(t, e);
    } else {
        car *c = &t->cars[e.subject];
        *c = (car){.desired_speed = 10 + e.subject % 7, .goal = anywhere(t), .started = t->now};
        c->is_truck = e.subject % 9 == 0;
        leave(t, c, anywhere(t));
    }
}

static float acceleration(const car *c, float gap, float closing) {
    float most = c->is_truck ? 0.75F : 1.5F, ratio = c->speed / c->desired_speed;
    float wanted = 2 + c->speed * 1.25F + c->speed * closing / (2 * sqrtf(most * 2));
    float crowding = wanted / (gap > 0.5F ? gap : 0.5F);
    return most * (1 - ratio * ratio * ratio * ratio - crowding * crowding);
}

static void drive(town *t, point at, heading way) {
    crossing *here = &t->crossings[at.y][at.x];
    street *s = &here->streets[way];
    bool is_green = here->phase == (way == NORTH || way == SOUTH ? NORTH_SOUTH : EAST_WEST);
    float ahead = is_green ? 1000 : street_length, speed_ahead = 0;
    for (car *c = s->first; c; c = c->behind) {
        float change = acceleration(c, ahead - c->position - 4, c->speed - speed_ahead);
        ahead = c->position;
        speed_ahead = c->speed;
        c->speed = c->speed + change / 2 > 0 ? c->speed + change / 2 : 0;
        c->position += c->speed / 2;
        t->exhaust[0][at.y * MAP / SIDE][at.x * MAP / SIDE] += change > 0 ? 40 << c->is_truck : 9;
    }
    car *c = s->first;
    if (c && c->position >= street_length) {
        s->first = c->behind;
        s->last = s->first ? s->last : NULL;
        if (c->goal.x != at.x || c->goal.y != at.y) {
            leave(t, c, at);
            return;
        }
        t->trips++;
        t->travel_time += t->now - c->started;
        schedule(t, (event){t->now + 1 + below(t, 60), START_TRIP, (int)(c - t->cars)});
    }
}

static void spread(int to[MAP][MAP], int from[MAP][MAP]) {
    for (int y = 0; y < MAP; y++) {
        for (int x = 0; x < MAP; x++) {
            int sum = 0;
            for (int dy = -1; dy <= 1; dy++) {
                for (int dx = -1; dx <= 1; dx++) {
                    bool is_inside = y + dy >= 0 && y + dy < MAP && x + dx >= 0 && x + dx < MAP;
                    sum += is_inside ? from[y + dy][x + dx] : 0;
                }
            }
            to[y][x] = sum / 10;
        }
    }
}

int main(int argc, char **argv) {
    town *t = calloc(1, sizeof *t);
    for (int i = 0; i < CROSSINGS + CARS; i++) {
        bool is_light = i < CROSSINGS;
        schedule(t, (event){below(t, 50), is_light ? SWITCH_LIGHT : START_TRIP,
                            is_light ? i : i - CROSSINGS});
    }
    for (uint32_t end = 150 * (argc > 1 ? atoi(argv[1]) : 1); t->now < end; t->now++) {
        while (t->events[0].time <= t->now) {
            handle(t, take_event(t));
        }
        for (int i = 0; i < 4 * CROSSINGS; i++) {
            drive(t, (point){i / 4 % SIDE, i / 4 / SIDE}, i % 4);
        }
        if (t->now % 4 == 0) {
            spread(t->exhaust[1], t->exhaust[0]);
            spread(t->exhaust[0], t->exhaust[1]);
        }
    }
    printf("%u trips in %llu ticks; exhaust %d\n", t->trips, (unsigned long long)t->travel_time,
           t->exhaust[0][MAP / 2][MAP / 2]);
    free(t);
    return 0;
}
