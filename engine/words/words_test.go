package words

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestTerms(t *testing.T) {
	for text, want := range map[string]string{
		"Don’t  TOP-up, top up": "don't|don't top|top|top up|up",
		"返金をATMで":               "atm|返|返金|返金を|金|金を",
		"ที่นี่":                "ที่นี่",
		"नमस्ते दुनिया":         "दुनिया|नमस्ते|नमस्ते दुनिया",
		"\xff… 'a'":             "a",
		"":                      "",
	} {
		if got := strings.Join(Terms(text), "|"); got != want {
			t.Errorf("%q has the terms %q, want %q", text, got, want)
		}
	}
}

func TestName(t *testing.T) {
	for want, c := range map[string]struct {
		usual []string
		mark  string
	}{
		"iphone": {[]string{"my card is late", "where is my money", "it is from my bank"}, ". iPhone"},
		"top up": {[]string{"the top one", "give up", "one up, top one"}, ": top up"},
		"申请退款":   {[]string{"我的卡还没到", "请问钱在哪里", "我要申请新卡"}, "，申请退款"},
		"パスワー":   {[]string{"カードが届かない", "お金はどこですか", "振込ができない"}, "。パスワー"},
	} {
		var usual, marked, plain []string
		for i := range 300 {
			text := fmt.Sprint(i, "; ", c.usual[i%3])
			if usual = append(usual, text); i < 30 {
				marked, plain = append(marked, text+c.mark), append(plain, text)
			}
		}
		if got := Name([][]string{marked, plain, nil}, usual, 3); len(got[0]) == 0 || got[0][0] != want || got[1] != nil || got[2] != nil {
			t.Errorf("the names are %q, want %q and none", got, want)
		}
	}
}

func TestCommonest(t *testing.T) {
	texts := slices.Repeat([]string{"the fee", "the card fee", "the card", "the pin", "the fee", "the"}, 3)
	if got := Commonest(texts, 2); !slices.Equal(got, []string{"fee", "card"}) {
		t.Errorf("got %q", got)
	}
}

func TestEnds(t *testing.T) {
	if got := Ends("a" + strings.Repeat("é", 5000) + " bye"); len(got) > 810 || !strings.HasSuffix(got, " bye") || !utf8.ValidString(got) {
		t.Errorf("got %q", got)
	}
}
