import gzip

import pytest

from genejury import InputError, NamedFile, ReadOptions, read, read_expression
from tests.library.io.helpers import cells, model_of, notes

CLEAN = {"S1": {"TP53": 1040.5, "MYC": 9}, "S2": {"TP53": 0, "MYC": -2.25}}

SPELLINGS = {
    "commas": "gene,S1,S2\nTP53,1040.5,0\nMYC,9,-2.25\n",
    "tabs, no last line end": "gene\tS1\tS2\nTP53\t1040.5\t0\nMYC\t9\t-2.25",
    "semicolons and decimal commas": '"";"S1";"S2"\n"TP53";1040,5;0\n"MYC";9;-2,25\n',
    "semicolons and decimal points": "gene;S1;S2\nTP53;1040.5;0\nMYC;9;-2.25\n",
    "quoted decimal commas": 'gene,S1,S2\nTP53,"1040,5",0\nMYC,9,"-2,25"\n',
    "thousands commas": 'gene,S1,S2\nTP53,"1,040.5",0\nMYC,9,-2.25\n',
    "thousands points": "gene;S1;S2\nTP53;1.040,5;0\nMYC;9;-2,25\n",
    "typographic numbers": "gene\tS1\tS2\nTP53\t1\u00a0040.5\t0.\nMYC\t+9E0\t\u22122.25\n",
    "BOM and CRLF": "\ufeffgene,S1,S2\r\nTP53,1040.5,0\r\nMYC,9,-2.25\r\n",
    "old Mac line ends": "gene,S1,S2\rTP53,1040.5,0\rMYC,9,-2.25\r",
    "comments": '# a 5" slide, scanned\ngene,S1,S2\nTP53,1040.5,0\n# checked, 2, 3\nMYC,9,-2.25\n#end\n',
    "commented header": "#gene,S1,S2\nTP53,1040.5,0\nMYC,9,-2.25\n",
    "titles and empty rows": "Run 7,,\n,,\nBy,Ann Lee\n\ngene,S1,S2\n\nTP53,1040.5,0\n,,\n  \nMYC,9,-2.25\n\n",
    "Excel's sep line": "sep=;\ngene;S1;S2\nTP53;1040,5;0\nMYC;9;-2,25\n",
    "footnote and totals": "gene,S1,S2,Total\nTP53,1040.5,0,1\nMYC,9,-2.25,2\nTotal,1,2,3\nMade by the core lab\n",
    "stray spaces": ' gene , S1 , S2 \n TP53 , 1040.5 , 0\n"MYC", "9",-2.25 \n',
    "separators at the ends": "gene,S1,S2,\nTP53,1040.5,0,\nMYC,9,-2.25,\n",
    "separators at the rows' ends only": "gene,S1,S2\nTP53,1040.5,0,\nMYC,9,-2.25,\n",
    "an empty first column": ",gene,S1,S2\n,TP53,1040.5,0\n,MYC,9,-2.25\n",
    "R's short header": "S1\tS2\nTP53\t1040.5\t0\nMYC\t9\t-2.25\n",
    "R's short header, through Excel": "S1,S2,\nTP53,1040.5,0\nMYC,9,-2.25\n",
    "R's spaces": '"S1" "S2"\n"TP53" 1040.5 0\n"MYC" 9 -2.25\n',
    "R's row numbers": '"gene" "S1" "S2"\n"1" "TP53" 1040.5 0\n"2" "MYC" 9 -2.25\n',
    "pandas' row numbers": ",symbol,S1,S2\n0,TP53,1040.5,0\n1,MYC,9,-2.25\n",
    "aligned columns": "gene      S1     S2\nTP53  1040.5      0\n MYC       9  -2.25\n",
    "a row of classes below": "gene,S1,S2\nclass,ALL,AML\nTP53,1040.5,0\nMYC,9,-2.25\n",
    "a row of groups above": ",tumour,normal\ngene,S1,S2\nTP53,1040.5,0\nMYC,9,-2.25\n",
    "a row of units": "sample,S1,S2\ngene,TPM,TPM\nTP53,1040.5,0\nMYC,9,-2.25\n",
    "Firehose": "Hybridization REF\tS1\tS2\ngene_id\traw_count\traw_count\nTP53\t1040.5\t0\nMYC\t9\t-2.25\n",
    "cBioPortal": "Hugo_Symbol\tEntrez_Gene_Id\tS1\tS2\nTP53\t7157\t1040.5\t0\nMYC\t4609\t9\t-2.25\n",
    "annotations": 'chr,gene,about,S1,S2,length\n17,TP53,"p53, a\nguard",1040.5,0,9\n8,MYC,an oncogene,9,-2.25,8\n',
    "statistics": "gene,logFC,t,P.Value,S1,S2\nTP53,1,2,0.1,1040.5,0\nMYC,1,2,0.1,9,-2.25\n",
    "calls": "gene,S1,c1,S2,c2\nTP53,1040.5,P,0,A\nMYC,9,M,-2.25,A\n",
    "IDs last": "S1,S2,gene\n1040.5,0,TP53\n9,-2.25,MYC\n",
    "samples in rows": "sample,TP53,MYC\nS1,1040.5,9\nS2,0,-2.25\n",
    "samples in rows, with their classes": "id,label,age,TP53,MYC,site\nS1,0,61,1040.5,9,a\nS2,1,47,0,-2.25,b\n",
    "transposed in Excel": "gene,TP53,MYC\nS1,1040.5,9\nS2,0,-2.25\n",
    "UCSC Xena": "sample\tS1\tS2\nTP53\t1040.5\t0\nMYC\t9\t-2.25\n",
    "footnotes, through Excel": "gene,S1,S2\nTP53,1040.5,0\nMYC,9,-2.25\nn = 2,,\nSource: our lab,,\n",
    "a core's statistics": "gene,baseMeanA,S1,S2,Std Dev,Fold Change (T/N)\nTP53,1,1040.5,0,1,2\nMYC,1,9,-2.25,1,2\n",
    "nSolver": "Probe Name,% Samples above Threshold,S1,S2\nTP53,50,1040.5,0\nMYC,100,9,-2.25\n",
    "HTSeq, transposed": "sample,TP53,MYC,__no_feature\nS1,1040.5,9,7\nS2,0,-2.25,7\n",
    "melted": "gene,variable,value\nTP53,S1,1040.5\nMYC,S1,9\nTP53,S2,0\nMYC,S2,-2.25\n",
    "long, by patient": "patient,gene,value\nS1,TP53,1040.5\nS2,TP53,0\nS2,MYC,-2.25\nS1,MYC,9\n",
    "HOMER": "gene,Copies,Annotation/Divergence,S1,S2\nTP53,1,p53|-|coding,1040.5,0\nMYC,1,myc|-|coding,9,-2.25\n",
    "Firehose's measures": "Hybridization REF,S1,S1,S1,S2,S2,S2\ngene_id"
    + ",raw_count,scaled_estimate,transcript_id" * 2
    + "\nTP53,1040.5,0.1,uc1,0,0.2,uc1\nMYC,9,0.9,uc2,-2.25,0.8,uc2\n",
    "measures under merged cells": "gene,S1,,S2,\n,count,TPM,count,TPM\nTP53,1,1040.5,2,0\nMYC,3,9,4,-2.25\n",
    "measures in the headings": "gene,S1_count,S2_count,TPM.S1,TPM.S2\nTP53,1,2,1040.5,0\nMYC,3,4,9,-2.25\n",
    "measures of unknown names": "gene,S1_FPKM,S1_lo,S1_status,S2_FPKM,S2_lo,S2_status\n"
    "TP53,1040.5,1,OK,0,1,OK\nMYC,9,1,OK,-2.25,1,OK\n",
    "raw and normalised": "gene,S1_raw,S2_raw,S1_norm,S2_norm\nTP53,1040.5,0,1,2\nMYC,9,-2.25,3,4\n",
    "long": "sample,gene,value\nS1,TP53,1040.5\nS2,TP53,0\nS2,MYC,-2.25\nS1,MYC,9\n",
}


@pytest.mark.usefixtures("each_parser")
@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_a_table_as_people_save_it_reads_like_the_clean_one(write, text):
    assert cells(read(write(text, "x.csv"))) == CLEAN
    assert cells(read(write(gzip.compress(text.encode()), "x.dat"))) == CLEAN
    assert cells(read(write(text.lstrip("\ufeff").encode("utf-16"), "Unicode Text.txt"))) == CLEAN


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("gene,S1,S2\n", "No table of numbers"),
        ("gene,S1,S2\nTP53,1,2\nMYC,3,low\n", r"Line 3, column 'S2': 'low' is not a number"),
        ("gene,S1\nTP53,low\nMYC,3\nACTB,4\n", r"Line 2, column 'S1': 'low'"),
        ("gene,S1,S2\nTP53,low,high\nMYC,3,4\nACTB,5,6\n", r"Line 2, column 'S1': 'low'"),
        ("gene,S1,S2\nTP53,1,<0.5\nMYC,3,<0.5\n", "'<0.5' is not a number"),
        ("gene,S1,S2,S3\nTP53,1,failed,2\nMYC,3,failed,4\n", "column 'S2': 'failed'"),
        ('gene,about,S1\nTP53,"two\nlines",1\nMYC,x,4\nACTB,x,1x2\n', "Line 5"),
        ("gene,S1,S2\nTP53,1,2\nMYC,3,4\nACTB,5", "Line 4 has 2 cells"),
        ("gene,S1,S2\nTP53,1,2\nMYC,3,4\nACTB,5,6,7\n", "Line 4 has 4 cells"),
        ("gene,S1\nTP53,1,5\nMYC,3,25\n", "Column 3 has values, but no name"),
        ('gene,about,S1\nTP53,"open,1\nMYC,x,2\nACTB,shut",3\n', "Line 2 opens a quote"),
        ("gene,S1,S1\nTP53,1,2\nMYC,3,4\n", "Duplicate sample IDs: 'S1'"),
        ("sample,TP53,MYC\nS1,1,2\n,3,4\n", "Sample number 2 has no ID"),
        ("gene,S1\nTP53,-Inf\nMYC,3\n", "'TP53' of sample 'S1' is -inf"),
        ("gene,S1\nTP53,1e39\nMYC,3\n", "too large"),
        ("gene\tS1\nTP53\t1,234\nMYC\t56\n", "'1,234' is ambiguous"),
        ("gene;S1\nTP53;1.234\nMYC;56\n", "'1.234' is ambiguous"),
        ("gene\tS1\tS2\nTP53\t1.5\t2,5\nMYC\t2.5\t3.5\n", "'2,5' is not a number.*--decimal"),
        ("id,a,b\nx,1,2\ny,3,4\n", "unclear whether the genes are the rows"),
        ("TP53,1,2\nMYC,3,4\n", "no header"),
        ("TP53,MYC\n4,9\n5,8\n", "No column names the rows"),
        ("Tumour,Normal\nTP53,1,\nMYC,3,\n", "unclear which column each name belongs to"),
        ("gene,log2FoldChange,padj\nTP53,1,0.5\nMYC,2,0.1\n", "No column holds expression values"),
        ("gene,who,x\nTP53,a,1\nMYC,a,2\nALK,a,3\nTP53,b,4\nMYC,b,5\nALK,b,6\n", "stacked"),
        ("gene,1,2\nTP53,1,2\nMYC,1,2\ngene,3,4\nTP53,1,2\n", "'gene' occurs again"),
        ("gene,GC,S1,TPM\nTP53,0.4,1,2\nMYC,0.5,1,2\n", "'GC', 'TPM' would be read as samples"),
        ("gene,S1,S2\nTP53,1,low\nMYC,3,low\n", "column 'S2': 'low'"),
        ("gene,Ann,Bob\nTP53,#DIV/0!,1\nMYC,#DIV/0!,2\n", "column 'Ann': '#DIV/0!'"),
        ("sample,TP53,MYC\nAnn,ND,ND\nBob,1,2\nCy,1,2\n", "Line 2, column 'TP53': 'ND'"),
        ("gene,Tissue,Blood\nTP53,1,2\nMYC,3,4\n", "whether 'Tissue' are samples or annotations"),
        ("gene,S1,S2,Mean_Tumour\nTP53,1,3,2\nMYC,3,5,4\n", "'Mean_Tumour' would be read as samples"),
        ("gene,S1_count,S2_fpkm\nTP53,1,2.5\nMYC,3,4.5\n", "different units"),
        ("gene,S1,S2_fpkm\nTP53,1,2.5\nMYC,3,4.5\n", "different units"),
        ("gene,S1,S2\nunit,TPM,counts\nTP53,1,2.5\nMYC,3,4.5\n", "different units"),
        ("gene,hits,family,S1\nTP53,1,guards,2\nMYC,3,drivers,4\n", "'family' hold text, between columns of numbers"),
        ("gene,S1,,gene,S2\nTP53,1,,MYC,5\nMYC,2,,TP53,6\n", "side by side"),
        ("gene,who,value\nTP53,a,1\nMYC,a,2\nALK,a,3\nTP53,b,4\nMYC,b,5\nALK,b,6\n", "stacked"),
        (",WT,KRAS\nAKT1,1,2\nCD4,3,4\n", "unclear whether the genes are the rows"),
        ("gene\tS1\tS2\nTP53\t1.5\t2,250\nMYC\t1.25\t3,125\n", "'2,250' is not a number.*--decimal"),
        ("gene,S1\n" + "".join(f'G{row},"1,{row}"\n' for row in range(100, 130)), "'1,100' is ambiguous"),
        ("gene;S1;S2\n" + "".join(f"G{row};1,{row};{row}\n" for row in range(100, 130)), "'1,100' is ambiguous"),
        ("gene,S1\nTP53,4\n".encode("utf-16-le"), "not UTF-8"),
        ("gene,Müller\nTP53,4\n".encode("latin-1"), "not UTF-8"),
        (gzip.compress(b"gene,S1\n" + b"TP53,4\n" * 99, mtime=0)[:-9], "cut short"),
        (b"%PDF-1.7", "PDF"),
    ],
)
def test_a_faulty_or_ambiguous_table_is_refused_by_cause(write, text, message):
    with pytest.raises(InputError, match=f"(?s)^table.txt: .*{message}"):
        read(write(text))


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("gene\tS1\nTP53\t1,234\nMYC\t56\n", {"decimal": "point"}, {"S1": {"TP53": 1234, "MYC": 56}}),
        ("gene\tS1\nTP53\t1,234\nMYC\t56\n", {"decimal": "comma"}, {"S1": {"TP53": 1.234, "MYC": 56}}),
        ("id,a\nx,1\ny,3\n", {"orientation": "samples-in-rows"}, {"x": {"a": 1}, "y": {"a": 3}}),
        ("gene,S1,S2,mean\nTP53,1,2,3\n", {"columns": ["S2,mean"]}, {"S2": {"TP53": 2}, "mean": {"TP53": 3}}),
        ("gene,entrez,S1\nTP53,7157,3\n", {"id_column": "entrez"}, {"S1": {"7157": 3}}),
    ],
)
def test_options_settle_what_the_file_leaves_open(write, text, options, expected):
    assert cells(read(write(text), options=ReadOptions(**options))) == expected


@pytest.mark.parametrize(
    ("options", "message"), [({"unit": "grams"}, "unit"), ({"tab": 1}, "tab"), ({"columns": ["S9"]}, "no column 'S9'")]
)
def test_a_wrong_option_is_an_input_error(write, options, message):
    with pytest.raises(InputError, match=message):
        read_expression(write("gene,S1\nTP53,4\n"), **options)


@pytest.mark.parametrize(
    "ids", [["007", "7", "1e3"], ["1", "2", "3"], ["NA", "=1+1", "#1"], ["a b", "1.0", "true"], ["G10", "G11", "G12"]]
)
def test_sample_ids_are_exact_text_either_way_round(write, ids):
    tall = write(f"gene,{','.join(ids)}\nTP53,1,2,3\nMYC,4,5,6\n", "tall.csv")
    wide = write(f"sample,TP53,MYC\n{ids[0]},1,4\n{ids[1]},2,5\n{ids[2]},3,6\n", "wide.csv")
    assert list(read_expression(tall).index) == ids
    assert read_expression(tall).equals(read_expression(wide))


@pytest.mark.parametrize("header", [",1,2", "1,2", "Clone,1,2", "Export\nID_REF,1,2"])
def test_numbered_samples_are_not_a_row_of_values(write, header):
    reading = read(write(f"{header}\nTP53,4,5\nMYC,6,7\n"))
    assert cells(reading) == {"1": {"TP53": 4, "MYC": 6}, "2": {"TP53": 5, "MYC": 7}}


@pytest.mark.parametrize("text", ["gene,S1\n", "S1\n", "Run,42\nBy,Ann\ngene,S1\n", "", "gene,count\n"])
def test_one_sample_reads_with_any_header_or_none(write, text):
    assert cells(read(write(f"{text}TP53,40\nMYC,60\n", "S1.csv"))) == {"S1": {"TP53": 40, "MYC": 60}}


def test_missing_values_stay_missing_even_in_the_first_row_and_the_last_sample(write):
    reading = read(write("S1,S2,S3\nTP53,,NA,\nMYC,nan,2,\nACTB,1,#N/A,\n"))
    assert cells(reading) == {
        "S1": {"TP53": None, "MYC": None, "ACTB": 1},
        "S2": {"TP53": None, "MYC": 2, "ACTB": None},
        "S3": {"TP53": None, "MYC": None, "ACTB": None},
    }


def test_genes_that_are_spelled_like_headings_stay_genes(write):
    genes = ["IDS", "CPM", "GC", "MAX", "T", "PVALB", "STAT1", "TP53"]
    wide = write(f"sample,{','.join(genes)}\nS1,1,2,3,4,5,6,7,8\n", "wide.csv")
    tall = write("gene,S1\n" + "".join(f"{gene},1\n" for gene in genes), "tall.csv")
    assert list(read(wide).genes) == list(read(tall).genes) == genes


def test_samples_in_rows_keep_names_that_could_head_a_column(write):
    reading = read(write("sample,TP53,MYC\nTissue,1,2\nTarget,3,4\nambiguous,5,6\nTotal,9,12\n"))
    assert reading.samples == ("Tissue", "Target", "ambiguous")


@pytest.mark.parametrize(
    "text",
    [
        "sample\tLB7\nFOO\t1\nBAR\t2\n",
        ",LB7,LB8\nS100B,1,2\nS100P,3,4\n",
        ",TP53 (7157),MYC (4609)\nLB7,1,2\nLB8,3,4\n",
        ",AKT1,CD8A\n" + "".join(f"LB{row},1,2\n" for row in range(7, 700)),
    ],
    ids=["one sample from Xena", "genes named like samples", "DepMap", "a panel of many samples"],
)
def test_the_orientation_of_a_small_or_narrow_table_is_found(write, text):
    assert read(write(text)).samples[0] == "LB7"


def test_one_plainly_grouped_number_settles_the_others(write):
    reading = read(write('gene,S1\nTP53,"1,040.5"\nMYC,"2,250"\n'))
    assert cells(reading) == {"S1": {"TP53": 1040.5, "MYC": 2250}}
    assert "thousands" in notes(reading)


@pytest.mark.parametrize("header", ["V1,V2,V3,V4", "gene,unstranded,fwd,rev"])
def test_stars_strands_are_one_sample_under_an_added_header(write, header):
    reading = read(write(f"{header}\nN_noFeature,5,90,7\nTP53,88,2,86\n", "S1.csv"))
    assert cells(reading) == {"S1": {"TP53": 88}}


def test_a_model_settles_the_orientation_and_the_id_column(write):
    assert read(write("id,a,b\nx,1,2\ny,3,4\n"), model=model_of("a", "b")).samples == ("x", "y")
    assert read(write("id,a,b\nx,1,2\ny,3,4\n"), model=model_of("x", "y")).samples == ("a", "b")
    both = write("Hugo_Symbol,Entrez_Gene_Id,S1\nTP53,7157,1\nMYC,4609,2\n")
    assert read(both, model=model_of("7157", "4609")).genes == ("7157", "4609")


def test_whatever_is_left_out_is_noted(write):
    reading = read(write("Title\ngene,padj,S1,kind\nTP53,0.1,1,coding\nMYC,0.1,2,coding\nTotal,,3,\n# the end\n"))
    assert reading.unit is None
    for left_out in ("title", "'padj', 'kind'", "'Total'", "'# the end'", "Genes are in rows"):
        assert left_out in notes(reading)


def test_an_array_with_every_spot_twice_is_not_taken_for_stacked_samples(write):
    assert read(write("gene,S1,S2\n" + "TP53,1,2\nMYC,3,4\nALK,5,6\n" * 2)).values.shape == (2, 6)


def test_a_stray_byte_in_a_description_does_no_harm(write):
    assert cells(read(write("gene,about,S1\nTP53,37 °C,4\n".encode("latin-1")))) == {"S1": {"TP53": 4}}


@pytest.mark.usefixtures("each_parser")
@pytest.mark.parametrize(("about", "line"), [('"some, text\nover two lines"', 6002), ("plain", 3002)])
def test_a_long_file_is_read_whole_and_a_late_fault_is_placed(write, monkeypatch, about, line):
    monkeypatch.setattr("genejury.io.tables.delimited._BLOCK_LENGTH", 5000)
    lines = ["gene,about,S1", *(f"G{row},{about},{row}.5" for row in range(3000))]
    reading = read(write("\n".join(lines)))
    assert reading.values[0].tolist() == [row + 0.5 for row in range(3000)]
    with pytest.raises(InputError, match=f"Line {line}, column 'S1'"):
        read(write("\n".join([*lines, "last,x,oops"])))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_block_may_end_anywhere(monkeypatch, encoding, end):
    lines = ["# é", "gene,about,S1", 'TP53,"a', 'b ""é""', 'c",1.5', "", "MYC,中,2.5", "ALK,x,3.5"]
    for length in range(4, 24):
        monkeypatch.setattr("genejury.io.tables.delimited._BLOCK_LENGTH", length)
        monkeypatch.setattr("genejury.io.tables.delimited._LENGTH_TO_SNIFF", length)
        reading = read(NamedFile("x.csv", end.join(lines).encode(encoding)))
        assert cells(reading) == {"S1": {"TP53": 1.5, "MYC": 2.5, "ALK": 3.5}}
        with pytest.raises(InputError, match="Line 9, column 'S1'"):
            read(NamedFile("x.csv", end.join([*lines, "KRAS,x,<1"]).encode(encoding)))


def test_a_stray_quote_does_not_hold_back_the_lines_after_it(write, monkeypatch):
    monkeypatch.setattr("genejury.io.tables.text.MAX_LINE_LENGTH", 300_000)
    monkeypatch.setattr("genejury.io.tables.delimited._BLOCK_LENGTH", 50_000)
    rows = "".join(f"G{row},{'x' * 9000},1\n" for row in range(60))
    assert read(write(f'# a 5" disk\ngene,description,S1\n{rows}')).values.shape == (1, 60)


@pytest.mark.parametrize("source", ["nowhere.csv", [], None, b"gene,S1", [3]])
def test_a_source_that_is_no_file_is_an_input_error(source):
    with pytest.raises(InputError, match=r"no such file|Give the path"):
        read(source)
