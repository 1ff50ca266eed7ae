% The predicates that every theory has, unless it defines one of the same name and arity.

not(G) :- \+ G.
ignore(G) :- ( G -> true ; true ).
_ ^ G :- G.
succ(X, Y) :- successor(X, Y).
arg(N, Term, Arg) :- Term =.. [_|Args], nth1(N, Args, Arg).
atomic_list_concat(Parts, Atom) :- concatenated(Parts, '', Atom).
atomic_list_concat(Parts, Between, Atom) :- concatenated(Parts, Between, Atom).
atom_concat(X, Y, Z) :- nonvar(X), nonvar(Y), !, concatenated([X, Y], '', Z).
atom_concat(X, Y, Z) :- atom_chars(Z, Zs), append(Xs, Ys, Zs), atom_chars(X, Xs), atom_chars(Y, Ys).

length(List, N) :- ( nonvar(N) ; is_list(List) ), !, known_length(List, N).
length(List, N) :- between(0, inf, N), known_length(List, N).
member(X, [X|_]).
member(X, [_|Xs]) :- member(X, Xs).
memberchk(X, Xs) :- once(member(X, Xs)).
append([], Ys, Ys).
append([X|Xs], Ys, [X|Zs]) :- append(Xs, Ys, Zs).
append([], []).
append([Xs|Lists], All) :- append(Xs, Rest, All), append(Lists, Rest).
reverse(Xs, Ys) :- '$reverse_onto'(Xs, Ys, [], Ys).
'$reverse_onto'([], [], Ys, Ys).
'$reverse_onto'([X|Xs], [_|Room], Done, Ys) :- '$reverse_onto'(Xs, Room, [X|Done], Ys).
last([X], X).
last([_, Y|Ys], X) :- last([Y|Ys], X).
nth0(N, Xs, X) :- '$nth_from'(Xs, 0, N, X).
nth1(N, Xs, X) :- '$nth_from'(Xs, 1, N, X).
'$nth_from'([Y|_], At, N, X) :- N == At, !, X = Y.
'$nth_from'([X|_], N, N, X).
'$nth_from'([_|Xs], At, N, X) :- Next is At + 1, '$nth_from'(Xs, Next, N, X).
select(X, [X|Xs], Xs).
select(X, [Y|Xs], [Y|Ys]) :- select(X, Xs, Ys).
selectchk(X, Xs, Ys) :- once(select(X, Xs, Rest)), Ys = Rest.
permutation(Xs, Ys) :- ( is_list(Ys) -> length(Ys, N), length(Xs, N) ; true ), '$permuted'(Xs, Ys).
'$permuted'([], []).
'$permuted'(Xs, [X|Ys]) :- select(X, Xs, Rest), '$permuted'(Rest, Ys).
delete(Xs, X, Ys) :- include(\=(X), Xs, Ys).
subtract(Xs, Ys, Zs) :- '$exclude_members'(Xs, Ys, _, Zs).
intersection(Xs, Ys, Zs) :- '$exclude_members'(Xs, Ys, Zs, _).
'$exclude_members'([], _, [], []).
'$exclude_members'([X|Xs], Ys, In, Out) :-
    ( memberchk(X, Ys) -> In = [X|Ins], Out = Outs ; In = Ins, Out = [X|Outs] ),
    '$exclude_members'(Xs, Ys, Ins, Outs).
union(Xs, Ys, Zs) :- subtract(Xs, Ys, Own), append(Own, Ys, Zs).
subset([], _).
subset([X|Xs], Ys) :- memberchk(X, Ys), subset(Xs, Ys).
list_to_set(Xs, Set) :- distinct(Xs, Set).
flatten(Tree, Flat) :- '$flatten_onto'(Tree, [], Own), Flat = Own.
'$flatten_onto'(X, Rest, [X|Rest]) :- var(X), !.
'$flatten_onto'([], Rest, Rest) :- !.
'$flatten_onto'([X|Xs], Rest, Flat) :- !, '$flatten_onto'(X, Later, Flat), '$flatten_onto'(Xs, Rest, Later).
'$flatten_onto'(X, Rest, [X|Rest]).
numlist(Low, High, Xs) :- Low =< High, findall(X, between(Low, High, X), Xs).
sum_list(Xs, Sum) :- '$fold_values'(Xs, +, 0, Sum).
sumlist(Xs, Sum) :- sum_list(Xs, Sum).
max_list([X|Xs], Max) :- '$fold_values'(Xs, max, X, Max).
min_list([X|Xs], Min) :- '$fold_values'(Xs, min, X, Min).
'$fold_values'([], _, Value, Value).
'$fold_values'([X|Xs], F, Old, Value) :- E =.. [F, Old, X], New is E, '$fold_values'(Xs, F, New, Value).
max_member(Max, Xs) :- sort(0, @>=, Xs, [Max|_]).
min_member(Min, Xs) :- msort(Xs, [Min|_]).
pairs_keys_values([], [], []).
pairs_keys_values([K-V|Pairs], [K|Ks], [V|Vs]) :- pairs_keys_values(Pairs, Ks, Vs).
pairs_keys(Pairs, Ks) :- pairs_keys_values(Pairs, Ks, _).
pairs_values(Pairs, Vs) :- pairs_keys_values(Pairs, _, Vs).

maplist(_, []).
maplist(G, [X|Xs]) :- call(G, X), maplist(G, Xs).
maplist(_, [], []).
maplist(G, [X|Xs], [Y|Ys]) :- call(G, X, Y), maplist(G, Xs, Ys).
maplist(_, [], [], []).
maplist(G, [X|Xs], [Y|Ys], [Z|Zs]) :- call(G, X, Y, Z), maplist(G, Xs, Ys, Zs).
foldl(_, [], Value, Value).
foldl(G, [X|Xs], Old, Value) :- call(G, X, Old, New), foldl(G, Xs, New, Value).
include(G, Xs, In) :- partition(G, Xs, In, _).
exclude(G, Xs, Out) :- partition(G, Xs, _, Out).
partition(_, [], [], []).
partition(G, [X|Xs], In, Out) :-
    ( call(G, X) -> In = [X|Ins], Out = Outs ; In = Ins, Out = [X|Outs] ),
    partition(G, Xs, Ins, Outs).

aggregate_all(count, G, N) :- findall(x, G, Xs), length(Xs, N).
aggregate_all(sum(E), G, Sum) :- findall(E, G, Es), sum_list(Es, Sum).
aggregate_all(max(E), G, Max) :- findall(X, (G, X is E), Xs), max_list(Xs, Max).
aggregate_all(min(E), G, Min) :- findall(X, (G, X is E), Xs), min_list(Xs, Min).
aggregate_all(max(E, W), G, max(X, Y)) :- findall(V-W, (G, V is E), Ps), sort(1, @>=, Ps, [X-Y|_]).
aggregate_all(min(E, W), G, min(X, Y)) :- findall(V-W, (G, V is E), Ps), sort(1, @=<, Ps, [X-Y|_]).
aggregate_all(bag(X), G, Xs) :- findall(X, G, Xs).
aggregate_all(set(X), G, Set) :- findall(X, G, Xs), sort(Xs, Set).
setof(X, G, Set) :- bagof(X, G, Xs), sort(Xs, Set).
bagof(X, G, Xs) :-
    '$bound_part'(G, X, Bound), term_variables(Bound, Own), term_variables(Own-G, All),
    append(Own, Free, All), findall(Free-X, G, Pairs), keysort(Pairs, Sorted),
    '$bag_by_key'(Sorted, Key, Bag), Free = Key, Xs = Bag.
'$bound_part'(G, X, Bound) :- ( nonvar(G), G = V^Inner -> '$bound_part'(Inner, X-V, Bound) ; Bound = X ).
'$bag_by_key'([K-X|Pairs], Key, Bag) :-
    '$bag_of_key'(Pairs, K, Xs, Rest), ( Key = K, Bag = [X|Xs] ; '$bag_by_key'(Rest, Key, Bag) ).
'$bag_of_key'([J-X|Pairs], K, [X|Xs], Rest) :-
    subsumes_term(J, K), subsumes_term(K, J), !, J = K, '$bag_of_key'(Pairs, K, Xs, Rest).
'$bag_of_key'(Rest, _, [], Rest).
subsumes_term(General, Own) :-
    \+ \+ ( term_variables(Own, Before), General = Own, term_variables(Before, After), Before == After ).
