import com.google.re2j.Pattern;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;

/** For each input line "REGEX tab NAME tab NAME ...", prints which names match as they would on a broker. */
public class Matches {
    public static void main(String[] args) {
        new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8)).lines().forEach(line -> {
            String[] fields = line.split("\t");
            Pattern pattern = Pattern.compile(fields[0]);
            StringBuilder matches = new StringBuilder();
            for (int i = 1; i < fields.length; i++) {
                matches.append(pattern.matcher(fields[i]).matches() ? '1' : '0');
            }
            System.out.println(matches);
        });
    }
}
