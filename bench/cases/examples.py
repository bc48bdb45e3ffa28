"""The other example jobs."""

from pathlib import Path

from bench.case import Case, register_case
from bench.cases.counting import select_words_sql
from bench.commands import Build, read_lines_sql, read_table_sql, run_duckdb, run_hadoop
from bench.data import Data
from bench.fingerprints import ApproximateNumbers, hash_unordered_lines

EXAMPLES = "org.apache.hadoop.examples"


def create_helloworld_case(build: Build, text: Path) -> Case:
    rows = read_table_sql(text, ",", value="varchar", key="varchar")
    query = f"select key, first(value) from {rows} group by key order by key"
    peers = {"DuckDB": run_duckdb(query), "Hadoop": run_hadoop("HelloWorld", text)}
    return Case(build.run_job("helloworld", text), peers)


@register_case
def helloworld(data: Data, build: Build) -> Case:
    """30 M lines, 8 M keys"""
    return create_helloworld_case(build, data.greetings())


@register_case
def hot_key(data: Data, build: Build) -> Case:
    """the same, with one key on half of the lines"""
    skewed = create_helloworld_case(build, data.greetings(hot_percent=50))
    uniform = create_helloworld_case(build, data.greetings()).mapwasm
    return Case(
        skewed.mapwasm, {"DuckDB": skewed.peers["DuckDB"]}, variants={"uniform keys": uniform}
    )


@register_case
def one_line(data: Data, build: Build) -> Case:
    """helloworld of one line"""
    return create_helloworld_case(build, data.one_line())


@register_case
def grep(data: Data, build: Build) -> Case:
    """1 GB of English"""
    text, pattern = data.english(), "[A-Z][a-z]+ing"
    found = (
        f"select unnest(regexp_extract_all(line, '{pattern}')) as found from {read_lines_sql(text)}"
    )
    query = f"select count(*) as n, found from ({found}) group by found order by n desc, found"
    peers = {
        "DuckDB": run_duckdb(query),
        "Hadoop": run_hadoop("Grep", f"-Dpattern={pattern}", text),
    }
    return Case(build.run_job("grep", f"-Dpattern={pattern}", text), peers)


@register_case
def top_words(data: Data, build: Build) -> Case:
    """1 GB of English"""
    text = data.english()
    words = select_words_sql(text)
    query = f"select word, count(*) as n from {words} group by word order by n desc, word"
    peers = {"DuckDB": run_duckdb(f"{query} limit 10"), "Hadoop": run_hadoop("TopWords", text)}
    return Case(build.run_job("top-words", text), peers)


@register_case
def inverted_index(data: Data, build: Build) -> Case:
    """250 MB in 100 files"""
    books = data.books()
    words = select_words_sql(books / "*", "parse_filename(filename) as file")
    pairs = f"select distinct * from {words}"
    files = "array_to_string(list_sort(list(file)), ',')"
    query = f"select word, {files} from ({pairs}) group by word order by word"
    peers = {"DuckDB": run_duckdb(query), "Hadoop": run_hadoop("InvertedIndex", books)}
    return Case(build.run_job("inverted-index", books), peers)


@register_case
def sessions(data: Data, build: Build) -> Case:
    """20 M requests"""
    log = data.web_log()
    query = f"""
        with pauses as (
            select who, time, time - lag(time) over (partition by who order by time) as pause
            from {read_table_sql(log, " ", who="varchar", time="bigint", url="varchar")}),
        visits as (
            select who, time, count_if(pause > 1800) over (partition by who order by time) as visit
            from pauses)
        select who, min(time) as start, max(time) - min(time), count(*)
        from visits group by who, coalesce(visit, 0) order by who, start"""
    peers = {"DuckDB": run_duckdb(query), "Hadoop": run_hadoop("Sessions", log)}
    return Case(build.run_job("sessions", log), peers)


@register_case
def secondarysort(data: Data, build: Build) -> Case:
    """20 M pairs"""
    pairs = data.integer_pairs()
    query = f"""
        with pairs as materialized (from {read_table_sql(pairs, " ", first="int", second="int")})
        select if(second is null, repeat('-', 48), concat(first, '\t', second))
        from (from pairs union all select distinct first, null from pairs)
        order by first, second nulls first"""
    peers = {
        "DuckDB": run_duckdb(query, ","),
        "Hadoop": run_hadoop(f"{EXAMPLES}.SecondarySort", pairs),
    }
    return Case(build.run_job("secondarysort", pairs), peers)


@register_case
def join(data: Data, build: Build) -> Case:
    """10 M orders, 1 M users"""
    users, orders, countries = data.users(), data.orders(), data.countries()
    query = f"""
        select who, name, country, id, amount
        from {read_table_sql(orders, ",", id="varchar", who="varchar", amount="varchar")} as orders
        join {read_table_sql(users, ",", who="varchar", name="varchar", code="varchar")} as users
            using (who)
        join {read_table_sql(countries, ",", code="varchar", country="varchar")} as countries
            using (code)
        order by who"""
    contender = build.run_job(
        "join", f"users={users}", f"orders={orders}", f"--file={countries}#countries"
    )
    java = run_hadoop("Join", f"-Dcountries={countries}", users, orders)
    return Case(contender, {"DuckDB": run_duckdb(query), "Hadoop": java}, hash_unordered_lines)


@register_case
def pagerank(data: Data, build: Build) -> Case:
    """5 M links, 10 rounds"""
    links, rounds = data.links(), 10
    prepare = f"""
        create table links as from {read_table_sql(links, " ", source="bigint", target="bigint")};
        create table pages as select id, sum(outgoing)::int as outgoing, 1::double as rank
        from (select source as id, 1 as outgoing from links union all select target, 0 from links)
        group by id;"""
    one_round = """
        create or replace table pages as
        select id, outgoing, 0.15 + 0.85 * coalesce(received, 0) as rank from pages left join (
            select target as id, sum(rank / outgoing) as received
            from links join pages on id = source group by target) using (id);"""
    settings = [f"-Drounds={rounds}", "-Dtolerance=0"]
    peers = {
        "DuckDB": run_duckdb(
            "select id, rank from pages order by id", setup_sql=prepare + one_round * rounds
        ),
        "Hadoop": run_hadoop("PageRank", *settings, links),
    }
    return Case(build.run_job("pagerank", *settings, links), peers, ApproximateNumbers.from_output)


@register_case
def teragen(data: Data, build: Build) -> Case:
    """1 GB"""
    rows = data.tera_rows()
    java = run_hadoop(f"{EXAMPLES}.terasort.TeraGen", "-Dmapreduce.job.maps=2", str(rows))
    return Case(build.run_job("teragen", f"-Drows={rows}"), {"Hadoop": java})


@register_case
def terasort(data: Data, build: Build) -> Case:
    """1 GB"""
    java = run_hadoop(f"{EXAMPLES}.terasort.TeraSort", data.tera())
    return Case(build.run_job("terasort", data.tera()), {"Hadoop": java})


@register_case
def teravalidate(data: Data, build: Build) -> Case:
    """1 GB"""
    java = run_hadoop(f"{EXAMPLES}.terasort.TeraValidate", data.tera_sorted())
    return Case(build.run_job("teravalidate", data.tera_sorted()), {"Hadoop": java})


@register_case
def csv_group_by(data: Data, build: Build) -> Case:
    """sales, 25 M rows"""
    query = f"select city, count(*), sum(units) from '{data.sales()}' group by city order by city"
    return Case(build.run_job("sales", data.sales()), {"DuckDB": run_duckdb(query)})
